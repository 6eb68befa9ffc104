import { manifestsFor } from "#deploy/manifests.ts";
import { policyRules } from "#deploy/rbac.ts";
import { formatYaml } from "#encoding/yaml.ts";
import { formatJson } from "#report/document.ts";
import { UserError } from "#support/errors.ts";
import { INSTALLABLE, SYSTEMS } from "#systems/index.ts";
import { type Command, defineCommand } from "../command.ts";
import { VALUE, VALUES } from "../options.ts";
import { allowedActions, listed, namespaceOf } from "../scan-options.ts";
import { unknown } from "../suggest.ts";

const DEFAULT_NAMESPACE = "fleetdoctor";

export const manifests: Command = defineCommand({
  name: "manifests",
  summary: "Print RBAC, and a Deployment for watch mode",
  options: {
    role: {
      ...VALUE,
      choices: ["read", "heal", "downstream"],
      describe: "read (default), heal, or downstream to verify releases",
    },
    image: { ...VALUE, describe: "Add a Deployment that runs this image" },
    system: { ...VALUES, describe: `Grant only what these need: ${INSTALLABLE.join(", ")}` },
    allow: { ...VALUES, describe: "Opt-in actions to grant, and to pass to heal" },
    namespace: {
      ...VALUE,
      alias: "n",
      describe: `An existing namespace (default: make ${DEFAULT_NAMESPACE})`,
    },
    output: { ...VALUE, alias: "o", choices: ["yaml", "json"], describe: "yaml (default) or json" },
  },
  examples: [
    ["manifests | kubectl apply -f -", "an account that can diagnose"],
    ["manifests --role heal --image IMAGE", "a watcher that repairs"],
  ],
  async run(args, host) {
    const { role = "read", image } = args;
    if (role === "downstream" && image)
      throw new UserError("nothing runs on a downstream cluster; leave out --image");
    const names = args.system ? listed(args.system) : INSTALLABLE;
    const unknownName = names.find((name) => !INSTALLABLE.includes(name));
    if (unknownName !== undefined) throw unknown("system", unknownName, INSTALLABLE);
    const allow = allowedActions(args.allow);
    const rules = policyRules(
      SYSTEMS.filter(({ name }) => names.includes(name)),
      role,
      allow,
    );
    const namespace = namespaceOf(args);
    const items = manifestsFor(
      { namespace: namespace ?? DEFAULT_NAMESPACE, role, rules, allow: [...allow], image },
      !namespace,
    );
    host.out.write(
      args.output === "json"
        ? formatJson({ apiVersion: "v1", kind: "List", items }, 2)
        : items.map(formatYaml).join("---\n"),
    );
    return 0;
  },
});
