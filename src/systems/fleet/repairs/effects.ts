// Healing a frozen Bundle releases all that was waiting, and the plan must say what that is.
import { idOf } from "../../../kube/objects.ts";
import { count, someOf } from "../../../support/words.ts";
import type { BundleFacts, DeploymentFacts, Family } from "../facts.ts";
import { LABEL } from "../objects.ts";
import { doomedDeployments, mayBeFrozen } from "../state.ts";

/** `freezers` are the deployments that still stop the Bundle after this plan. */
export function effectsOf(family: Family, bundle: BundleFacts, freezers: DeploymentFacts[]): string[] {
  const frozen = `Nothing rolls out yet: the Bundle stays frozen by ${someOf(
    freezers.map(({ ref }) => idOf(ref)),
    1,
  )}.`;
  return [freezers.length > 0 ? frozen : rolloutOf(family, bundle), ...uninstallsOf(family)];
}

function rolloutOf(family: Family, bundle: BundleFacts): string {
  const commit = bundle.labels?.[LABEL.commit];
  const staying = family.deployments.filter(
    ({ isTarget, deletingSince }) => isTarget !== false && !deletingSince,
  );
  const isFrozen = mayBeFrozen(family);
  const isBehind = ({ labels, id, appliedId, isWaitingForValues }: DeploymentFacts): boolean =>
    labels?.[LABEL.commit] !== commit || (id !== appliedId && (isFrozen || isWaitingForValues === true));
  const change = commit ? `Commit ${commit.slice(0, 8)}` : "The Bundle's latest change";
  const clusters =
    bundle.isObserved && !isFrozen
      ? staying.filter(isBehind).length
      : Math.max(staying.length, bundle.targetCount ?? 0);
  if (bundle.isObserved && !staying.some(isBehind))
    return `Nothing is waiting to roll out${commit ? `: it stays at commit ${commit.slice(0, 8)}` : ""}.`;
  return bundle.isPaused
    ? `${change} is staged, and waits for the Bundle to be unpaused.`
    : `${change} rolls out to ${count(clusters, "cluster")}.`;
}

function uninstallsOf(family: Family): string[] {
  const doomed = doomedDeployments(family);
  if (doomed.length === 0) return [];
  const clusters = doomed.map(({ cluster, ref }) => cluster ?? idOf(ref)).join(", ");
  return doomed.every(({ isTarget }) => isTarget === false)
    ? [
        `Fleet uninstalls ${family.ref.name} from ${count(doomed.length, "cluster")} that it no longer targets: ${clusters}.`,
      ]
    : [
        `Fleet may uninstall ${family.ref.name} from clusters whose targeting could not be read: ${clusters}.`,
      ];
}
