// What would help a deployment whose values nothing proves.
import { DOWNSTREAM, healStep, patchStep, type Step, targetWords } from "#analysis/finding.ts";
import { idOf } from "#kube/objects.ts";
import { healTarget } from "../checks/values.ts";
import type { BundleGroup, DeploymentFacts, FleetFacts, ObjectFacts } from "../facts/types.ts";

/** `allow` is what a restore would need. */
export function alternativesTo(
  { clusters }: FleetFacts,
  group: BundleGroup,
  deployment: DeploymentFacts,
  allow: string[],
): Step[] {
  const heal = (flags: string[], note: string): Step =>
    healStep([...healTarget(group, deployment), ...flags], allow, note);
  const cluster = clusters.find(({ ref, isPaused }) => isPaused && idOf(ref) === deployment.cluster);
  const steps = [
    !deployment.running &&
      deployment.release &&
      heal([DOWNSTREAM], "The release that the cluster runs may still have the values:"),
    heal(["--values-from", "FILE"], "A values file, an old dump or a backup may have them:"),
    group.bundle?.isPaused && unpause(group.bundle),
    cluster && unpause(cluster),
  ];
  return steps.filter((step) => typeof step === "object");
}

function unpause({ ref }: ObjectFacts): Step {
  const target = targetWords(ref, `${ref.kind.toLowerCase()}.fleet.cattle.io`);
  const note = `Once the ${ref.kind} is unpaused, heal can have Fleet render them again. That also releases whatever the pause holds back:`;
  return patchStep(target, { spec: { paused: false } }, note);
}
