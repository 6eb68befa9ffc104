// `regenerate` leaves a deployment waiting for Fleet, so it runs only if Fleet will come.
import type { Repair } from "../../../doctor/repair.ts";
import { idOf } from "../../../kube/objects.ts";
import type { DeploymentFacts, Family } from "../facts.ts";
import type { RolloutLimits } from "../partitions.ts";
import {
  bundleFaultOf,
  controllerOf,
  type FleetEvidence,
  faultOf,
  freezes,
  hasUnreadSecret,
  hasValuesError,
  isUnavailable,
} from "../state.ts";

export type Hold = Pick<Repair, "blocked" | "deferred">;

/**
 * Decides which of the `wanted` deployments may be regenerated now. Those left out of the result may.
 * `restored` are the deployments whose values this run writes.
 */
export function regenerationHolds(
  evidence: FleetEvidence,
  family: Family,
  wanted: DeploymentFacts[],
  restored: DeploymentFacts[],
): Map<DeploymentFacts, Hold> {
  const holds = new Map<DeploymentFacts, Hold>();
  const ofBundle = bundleObstacle(evidence, family);
  const pausedClusters = new Set(
    evidence.facts.clusters.filter(({ isPaused }) => isPaused).map(({ ref }) => idOf(ref)),
  );
  for (const deployment of wanted) {
    const blocked = ofBundle ?? ownObstacle(deployment, pausedClusters);
    if (blocked) holds.set(deployment, { blocked });
  }
  const limits = family.bundle?.limits;
  const free = wanted.filter((deployment) => !holds.has(deployment));
  if (limits) holdForLimits(family, limits, free, holds);

  const isRepaired = new Set([...restored, ...free.filter((deployment) => !holds.has(deployment))]);
  const broken = family.deployments.find(
    (other) => !isRepaired.has(other) && standsInTheWay(other, holds.get(other)),
  );
  if (!broken) return holds;
  const blocked = holds.get(broken)?.deferred
    ? "more deployments freeze the Bundle than its rollout limits let go at once; raise them, or use --values-from"
    : `${idOf(broken.ref)} of the same Bundle would stay broken`;
  for (const deployment of wanted) {
    if (holds.get(deployment)?.deferred ?? !holds.has(deployment)) holds.set(deployment, { blocked });
  }
  return holds;
}

/** One that is in a later wave, or on its way out, need not be sound yet, so long as Fleet can get past it. */
function standsInTheWay(deployment: DeploymentFacts, hold: Hold | undefined): boolean {
  const canWait = hold?.deferred || deployment.deletingSince || deployment.isTarget === false;
  return canWait ? freezes(deployment) : Boolean(faultOf(deployment)) || hasUnreadSecret(deployment);
}

function bundleObstacle({ now, facts }: FleetEvidence, { bundle }: Family): string | undefined {
  if (!bundle) return "its Bundle was not found";
  if (bundleFaultOf(bundle) || hasUnreadSecret(bundle)) return "the Bundle's own values must be sound first";
  if (bundle.error && !hasValuesError(bundle))
    return "the Bundle has another error, on which Fleet would stop";
  if (bundle.isPaused) return "the Bundle is paused";
  if (bundle.isHelmOp && bundle.limits)
    return "a HelmOp's deployment that a rollout limit holds back would install with no values";
  const controller = controllerOf(bundle, now);
  if (controller === "dead") return "no controller is running for the Bundle's shard";
  // A dump's plan is only a preview; the heal itself reads the Lease.
  return controller === "unknown" && !facts.isDump ? "the controller's Lease could not be read" : undefined;
}

function ownObstacle(
  { isTarget, cluster = "", deletingSince }: DeploymentFacts,
  pausedClusters: Set<string>,
): string | undefined {
  if (deletingSince) return "it is being deleted";
  if (isTarget === false)
    return "its cluster is no longer a target; use --values-from, or delete it yourself, which uninstalls it";
  if (isTarget === undefined) return "it is not known whether its cluster is still a target";
  return pausedClusters.has(cluster) ? "its cluster is paused" : undefined;
}

/** Fleet promotes every marked deployment at once, whatever the limits say, so we keep to them ourselves. */
function holdForLimits(
  family: Family,
  limits: RolloutLimits,
  wanted: DeploymentFacts[],
  holds: Map<DeploymentFacts, Hold>,
): void {
  const unavailable = new Set(family.deployments.filter(isUnavailable).map(({ cluster }) => cluster));
  const deployed = new Set(family.deployments.map(({ cluster }) => cluster));
  const isDown = (cluster: string): boolean => unavailable.has(cluster) || !deployed.has(cluster);
  const partitions = limits.partitions.map((partition) => ({
    ...partition,
    members: new Set(partition.clusters),
    room: partition.maxUnavailable - partition.clusters.filter(isDown).length,
  }));
  let room = limits.maxUnavailable - unavailable.size;
  for (const deployment of wanted.toSorted((a, b) => Number(freezes(b)) - Number(freezes(a)))) {
    const place = partitions.findIndex(({ members }) => members.has(deployment.cluster ?? ""));
    const partition = partitions[place];
    const failing = partitions.slice(0, place).filter((earlier) => earlier.room < 0);
    const cost = isUnavailable(deployment) ? 0 : 1;
    if (!partition)
      holds.set(deployment, { blocked: "its cluster is in no partition, so Fleet would never promote it" });
    else if (failing.length > limits.maxUnavailablePartitions)
      holds.set(deployment, { blocked: `its partition is held behind ${failing[0]?.name}` });
    else if (cost > Math.min(partition.maxUnavailable, limits.maxUnavailable))
      holds.set(deployment, { blocked: "maxUnavailable is 0" });
    else if (cost > 0 && Math.min(room, partition.room) <= 0)
      holds.set(deployment, { blocked: "a later wave, to stay within maxUnavailable", deferred: true });
    else {
      room -= cost;
      partition.room -= cost;
    }
  }
}
