import { alertRules } from "#deploy/alerts.ts";
import { DASHBOARD } from "#deploy/dashboard.ts";
import { manifestsFor, type Workspace } from "#deploy/manifests.ts";
import { formatYaml } from "#encoding/yaml.ts";
import { ConnectedCluster } from "#engine/cluster.ts";
import { CLUSTER_TIMEOUT_MS } from "#engine/cluster-queue.ts";
import { requireNamespace } from "#engine/require-targets.ts";
import { namespacesUnder } from "#engine/workspace.ts";
import type { Host } from "#host.ts";
import { formatJson } from "#report/document.ts";
import { Progress } from "#report/progress.ts";
import { ClusterReader, isInstalled } from "#store/reader.ts";
import { parseDuration } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { INSTALLABLE, SYSTEMS } from "#systems/index.ts";
import type { System } from "#systems/system.ts";
import { AcceptFile } from "../accept-file.ts";
import { type Arguments, type Command, defineCommand, type OptionTable } from "../command.ts";
import { overridesOf } from "../connection-options.ts";
import { DOWNSTREAM, SCAN, VALUE, VALUES } from "../options.ts";
import { allowedActions, listed, namespaceOf, skippedKindsOf } from "../scan-options.ts";
import { unknown } from "../suggest.ts";
import { validName } from "../targets.ts";

const DEFAULT_NAMESPACE = "fleetdoctor";

const WITH_WORKSPACES: System[] = SYSTEMS.filter(({ workspaces }) => workspaces);
const WORKSPACES = WITH_WORKSPACES[0]?.workspaces as NonNullable<System["workspaces"]>;

const OF_WATCHER = {
  accept: { ...VALUE, describe: "Put this file of known problems in a ConfigMap for the watcher" },
  "stuck-after": {
    ...SCAN["stuck-after"],
    describe: "Tell the watcher how long a wait may last before it is a fault",
  },
  downstream: {
    ...DOWNSTREAM.downstream,
    describe: "Let the watcher read downstream clusters; in a Pod, use =secret",
  },
  "prometheus-operator": { type: "boolean", describe: "Add a PodMonitor and a PrometheusRule" },
} as const satisfies OptionTable;

const OF_RBAC = {
  ...OF_WATCHER,
  role: {
    ...VALUE,
    choices: ["read", "heal", "downstream"],
    describe: "Grant the rights to read (default), to heal, or for downstream clusters",
  },
  image: { ...VALUE, describe: "Add a Deployment that runs this image" },
  system: {
    ...VALUES,
    describe: `Grant only what these need: ${INSTALLABLE.join(", ")} (default for heal: those installed)`,
  },
  allow: { ...VALUES, describe: "Grant these riskier repairs too, and let the watcher make them" },
  "without-secrets": { type: "boolean", describe: "With the read role: grant nothing on Secrets" },
  workspace: { ...VALUE, describe: "Grant rights only on this Fleet workspace and its clusters" },
  "cluster-namespace": {
    ...VALUES,
    describe: "The namespaces of that workspace's clusters (default: ask the cluster)",
  },
  "fleet-namespace": { ...VALUE, describe: `Where Fleet runs (default: ${WORKSPACES.controllerNamespace})` },
  namespace: {
    ...VALUE,
    alias: "n",
    describe: `Install into this existing namespace (default: create ${DEFAULT_NAMESPACE})`,
  },
} as const satisfies OptionTable;

const OPTIONS = {
  ...OF_RBAC,
  alerts: { type: "boolean", describe: "Print Prometheus alert rules instead" },
  dashboard: { type: "boolean", describe: "Print a Grafana dashboard instead" },
  output: { ...VALUE, alias: "o", choices: ["yaml", "json"], describe: "Print as yaml (default) or json" },
} as const satisfies OptionTable;

type ManifestsArguments = Arguments<typeof OPTIONS>;

export const manifests: Command = defineCommand({
  name: "manifests",
  summary: "Print RBAC, a Deployment, alert rules or a dashboard for watch mode",
  options: OPTIONS,
  examples: [
    ["manifests | kubectl apply -f -", "create an account that can diagnose"],
    ["manifests --role heal --image IMAGE", "print a watcher that repairs"],
  ],
  async run(args, host) {
    refuseBadCombinations(args);
    refuseBadWatcherFlags(args);
    const isJson = args.output === "json";
    const alerts = alertRules(namespaceOf(args) ?? DEFAULT_NAMESPACE);
    if (args.dashboard) host.out.write(formatJson(DASHBOARD, 2));
    else if (args.alerts) host.out.write(isJson ? formatJson(alerts, 2) : formatYaml(alerts));
    else {
      const items = JSON.parse(JSON.stringify(await objectsOf(args, host))) as object[];
      host.out.write(
        isJson
          ? formatJson({ apiVersion: "v1", kind: "List", items }, 2)
          : items.map(formatYaml).join("---\n"),
      );
    }
    return 0;
  },
});

async function objectsOf(args: ManifestsArguments, host: Host): Promise<object[]> {
  const names = args.system ? listed(args.system) : await systemsInUse(args, host);
  const unknownName = names.find((name) => !INSTALLABLE.includes(name));
  if (unknownName !== undefined) throw unknown("system", unknownName, INSTALLABLE);
  const namespace = namespaceOf(args);
  const installation = {
    namespace: namespace ?? DEFAULT_NAMESPACE,
    systems: args.workspace ? WITH_WORKSPACES : SYSTEMS.filter(({ name }) => names.includes(name)),
    role: args.role ?? "read",
    allow: allowedActions(args.allow),
    skippedKinds: skippedKindsOf(args),
    coversOldReleases: args.system !== undefined,
    image: args.image,
    accepted: args.accept ? new AcceptFile(args.accept).text : undefined,
    stuckAfter: args["stuck-after"],
    downstream: args.downstream,
    hasPrometheusOperator: args["prometheus-operator"],
    workspace: args.workspace ? await workspaceOf(validName(args.workspace), args, host) : undefined,
  };
  return manifestsFor(installation, !namespace);
}

/** Only the role that writes asks the cluster. If that cannot tell, the role is for every system. */
async function systemsInUse(args: ManifestsArguments, host: Host): Promise<string[]> {
  if (args.role !== "heal" || args.workspace) return INSTALLABLE;
  const warn = (reason: string): string[] => {
    new Progress(host).warn(
      `${reason}, so the role is for all of ${INSTALLABLE.join(", ")}; narrow it with --system`,
    );
    return INSTALLABLE;
  };
  try {
    using cluster = await ConnectedCluster.connect(overridesOf(args), host);
    await cluster.client.ping(CLUSTER_TIMEOUT_MS);
    const reader = new ClusterReader(cluster.client);
    const candidates = SYSTEMS.filter(({ name }) => INSTALLABLE.includes(name));
    const areInstalled = await Promise.all(
      candidates.map(({ loader }) => isInstalled(reader, loader.markers)),
    );
    const names = candidates.flatMap(({ name }, index) => (areInstalled[index] ? name : []));
    return names.length > 0 ? names : warn("no system is installed in this cluster yet");
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return warn(`cannot see which systems are installed (${error.message})`);
  }
}

async function workspaceOf(name: string, args: ManifestsArguments, host: Host): Promise<Workspace> {
  using cluster = args["cluster-namespace"]
    ? undefined
    : await ConnectedCluster.connect(overridesOf(args), host);
  if (cluster) await requireNamespace(cluster.client, name);
  return {
    ...WORKSPACES,
    name,
    clusterNamespaces: cluster
      ? await namespacesUnder(cluster, WITH_WORKSPACES, name)
      : listed(args["cluster-namespace"]).map(validName),
    controllerNamespace: validName(args["fleet-namespace"] ?? WORKSPACES.controllerNamespace),
  };
}

function refuseBadCombinations(args: ManifestsArguments): void {
  const given = (flags: string[]): string[] => flags.filter((flag) => Object.hasOwn(args, flag));
  const [file, other] = given(["alerts", "dashboard", ...Object.keys(OF_RBAC)]).filter(
    (flag) => !(args.alerts && flag === "namespace"),
  );
  if ((args.alerts || args.dashboard) && other)
    throw new UserError(`--${file} prints a file of its own; leave out --${other}`);
  const [upstream] = given(["image", "workspace"]);
  if (args.role === "downstream" && upstream)
    throw new UserError(`nothing runs on a downstream cluster; leave out --${upstream}`);
  const [ofWorkspace] = given(["cluster-namespace", "fleet-namespace"]);
  if (ofWorkspace && !args.workspace) throw new UserError(`--${ofWorkspace} needs --workspace`);
  if (args.workspace && listed(args.system).some((name) => !WITH_WORKSPACES.some((one) => one.name === name)))
    throw new UserError("only Fleet has workspaces; leave out --system");
  if (args["without-secrets"] && (args.role ?? "read") !== "read")
    throw new UserError(`the ${args.role} role needs Secrets; --without-secrets is for --role read`);
}

function refuseBadWatcherFlags(args: ManifestsArguments): void {
  const flag = Object.keys(OF_WATCHER).find((name) => Object.hasOwn(args, name));
  if (flag && !args.image) throw new UserError(`--${flag} is for the watcher, and so needs --image`);
  if (args.downstream && args["without-secrets"])
    throw new UserError("--downstream needs Secrets; leave out either it or --without-secrets");
  parseDuration(args["stuck-after"] ?? "0", "--stuck-after");
}
