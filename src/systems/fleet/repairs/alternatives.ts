// What would help a deployment whose values nothing proves.

import { DOWNSTREAM_FLAG, healStep, patchStep, type Step, targetWords } from "#analysis/finding.ts";
import type { ObjectRef, Resource } from "#kube/objects.ts";
import { groupOf, idOf } from "#kube/objects.ts";
import { BUNDLE, HELM_OP, MANAGED_CHART } from "../api/resources.ts";
import { healTarget } from "../checks/values.ts";
import { gitRepoOf } from "../facts/state.ts";
import type { BundleFacts, BundleGroup, DeploymentFacts, FleetFacts } from "../facts/types.ts";

/** `allow` is what a restore would need. */
export function alternativesTo(
  facts: FleetFacts,
  group: BundleGroup,
  deployment: DeploymentFacts,
  allow: string[],
): Step[] {
  const heal = (flags: string[], note: string): Step =>
    healStep([...healTarget(group, deployment), ...flags], allow, note);
  const cluster = facts.clusters.find(({ ref, isPaused }) => isPaused && idOf(ref) === deployment.cluster);
  const steps = [
    !deployment.running &&
      deployment.release &&
      heal([DOWNSTREAM_FLAG], "The release that the cluster runs may still have the values:"),
    heal(["--values-from", "FILE"], "A values file, an old dump or a backup may have them:"),
    group.bundle?.isPaused && unpauseBundle(facts, group.bundle),
    cluster && unpause(cluster.ref),
  ];
  return steps.filter((step) => typeof step === "object");
}

/** The pause is ended on the object that sets it, since that one would put it back. */
function unpauseBundle(facts: FleetFacts, bundle: BundleFacts): Step {
  const { ref, isHelmOp, managedChart } = bundle;
  const repo = gitRepoOf(facts, bundle);
  if (isHelmOp) return unpause({ ...ref, kind: HELM_OP.kind });
  if (managedChart) return unpause({ ...ref, kind: MANAGED_CHART.kind, name: managedChart }, MANAGED_CHART);
  if (repo?.isPaused) return unpause(repo.ref);
  if (!repo) return unpause(ref);
  return {
    note: "Take `paused: true` out of its fleet.yaml, and commit that. Fleet then releases whatever the pause holds back, and heal can have it render the values again.",
  };
}

function unpause(ref: ObjectRef, { apiVersion }: Resource = BUNDLE): Step {
  const target = targetWords(ref, `${ref.kind.toLowerCase()}.${groupOf(apiVersion)}`);
  const note = `Once the ${ref.kind} is unpaused, heal can have Fleet render them again. That also releases whatever the pause holds back:`;
  return patchStep(target, { spec: { paused: false } }, note);
}
