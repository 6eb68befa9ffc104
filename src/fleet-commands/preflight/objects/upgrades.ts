// What Fleet's CLI must render for a Bundle's steps.

import type { JsonMap } from "#encoding/json.ts";
import type { Store } from "#store/store.ts";
import { agentErrorOf } from "#systems/fleet/api/conditions.ts";
import { splitId } from "#systems/fleet/api/names.ts";
import type { Bundle, Options } from "#systems/fleet/api/shapes.ts";
import { hasHash } from "../../live-bundle.ts";
import { currentOf } from "../changes.ts";
import { contentOf } from "../compare.ts";
import { idOfObject } from "../overlaps.ts";
import { releaseIn, runsLastCommit } from "../releases.ts";
import type { Step } from "../steps.ts";
import type { Installation, Running, Upgrade } from "./types.ts";

type Bundles = { incoming: Bundle; live?: Bundle };

export function upgradesOf(store: Store, steps: Step[], { incoming, live }: Bundles): Upgrade[] {
  const changing = steps.filter(
    ({ action }) => action === "create" || action === "update" || action === "delete",
  );
  return changing.map((step) => ({
    cluster: step.member.id,
    running: runningOn(step, incoming),
    before:
      live && step.before.deployment?.spec.deploymentID
        ? lastCommitOn(store, step, { incoming, live })
        : undefined,
    after:
      step.after &&
      (step.after.state === "rendered"
        ? installationOf(incoming, step.after.variant.options, step.after.values)
        : "its values cannot be told"),
  }));
}

function runningOn({ before: { deployment }, after }: Step, incoming: Bundle): Running | undefined {
  const { appliedDeploymentID: applied, resources, troubled, conditions } = deployment?.status ?? {};
  if (!deployment || !applied) return undefined;
  const isApplied = applied === deployment.spec.deploymentID;
  const { errors, reasons } = agentErrorOf(conditions, isApplied, () => undefined) ?? {};
  const isSameContent = splitId(applied).content === contentOf(incoming);
  // The agent also lists objects that have left the release, and still carry its label.
  const left = new Set(
    troubled?.modified?.filter(({ reasons }) => reasons.includes("extra")).map(idOfObject),
  );
  return {
    isLastCommit: runsLastCommit(deployment),
    isRevert: (!isApplied && isSameContent && hasHash(after, applied)) || undefined,
    keepsResources: releaseIn(deployment).keepsResources,
    error: errors && { errors, reasons },
    resources: resources?.filter((one) => !left.has(idOfObject(one))),
  };
}

function lastCommitOn(
  store: Store,
  step: Step,
  { incoming, live }: Required<Bundles>,
): Installation | string {
  const { content } = splitId(step.before.deployment?.spec.deploymentID ?? "");
  const bundle = [live, incoming].find((one) => contentOf(one) === content);
  const { options, values } = currentOf(store, step, live);
  if (!bundle) return "it runs an earlier commit, whose files Fleet's Bundle no longer has";
  return options && values
    ? installationOf(bundle, options, values)
    : "the values that it runs were not read";
}

function installationOf(bundle: Bundle, options: Options, values: JsonMap): Installation | string {
  const { helmOpOptions, contentsId } = bundle.spec;
  if (helmOpOptions) return "only the agent downloads a HelmOp's chart";
  if (contentsId) return "its files are in an OCI registry";
  return { bundle, options: { ...options, helm: { ...options.helm, values, templateValues: undefined } } };
}
