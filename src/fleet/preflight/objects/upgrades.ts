// What Fleet's CLI must render for a Bundle's steps.

import type { JsonMap } from "#encoding/json.ts";
import type { Store } from "#store/store.ts";
import { splitId } from "#systems/fleet/api/names.ts";
import type { Bundle, Options } from "#systems/fleet/api/shapes.ts";
import { currentOf } from "../changes.ts";
import { contentOf } from "../compare.ts";
import type { Step } from "../steps.ts";
import type { Installation } from "./fleet-cli.ts";
import type { Upgrade } from "./planner.ts";

type Bundles = { incoming: Bundle; live?: Bundle };

export function upgradesOf(store: Store, steps: Step[], { incoming, live }: Bundles): Upgrade[] {
  const changing = steps.filter(
    ({ action }) => action === "create" || action === "update" || action === "delete",
  );
  return changing.map((step) => ({
    cluster: step.member.id,
    before:
      live && step.before.deployment?.spec.deploymentID
        ? running(store, step, { incoming, live })
        : undefined,
    after:
      step.after &&
      (step.after.state === "rendered"
        ? installationOf(incoming, step.after.variant.options, step.after.values)
        : "its values cannot be told"),
  }));
}

function running(store: Store, step: Step, { incoming, live }: Required<Bundles>): Installation | string {
  const { content } = splitId(step.before.deployment?.spec.deploymentID ?? "");
  const bundle = [live, incoming].find((one) => contents.getOrInsertComputed(one, contentOf) === content);
  const { options, values } = currentOf(store, step, live);
  if (!bundle) return "it runs an earlier commit, whose files Fleet's Bundle no longer has";
  return options && values
    ? installationOf(bundle, options, values)
    : "the values that it runs were not read";
}

const contents: WeakMap<Bundle, string> = new WeakMap();

function installationOf(bundle: Bundle, options: Options, values: JsonMap): Installation | string {
  const { helmOpOptions, contentsId } = bundle.spec;
  if (helmOpOptions) return "only the agent downloads a HelmOp's chart";
  if (contentsId) return "its files are in an OCI registry";
  return { bundle, options: { ...options, helm: { ...options.helm, values, templateValues: undefined } } };
}
