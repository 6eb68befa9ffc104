// What would help a deployment whose values nothing proves.

import type { Step } from "#analysis/step.ts";
import { DOWNSTREAM_FLAG, healStep } from "#analysis/step.ts";
import { idOf } from "#kube/objects.ts";
import { unpauseObjectStep, unpauseStep } from "../checks/cures/settings.ts";
import { healTarget } from "../checks/values.ts";
import type { BundleGroup, DeploymentFacts, FleetFacts } from "../facts/types.ts";

const GOAL = "To let heal have Fleet render them again, which also releases whatever the pause holds back";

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
    group.bundle?.isPaused && unpauseStep({ facts, group }, GOAL),
    cluster && unpauseObjectStep(cluster.ref, GOAL),
  ];
  return steps.filter((step) => typeof step === "object");
}
