// Stalls in the controller: it does not get through its pass over a Bundle.
import { healStep, targetWords } from "#analysis/finding.ts";
import { latest } from "#store/metadata.ts";
import {
  awaitsNudge,
  basisOfBundle,
  controllerOf,
  type FleetEvidence,
  hasValuesError,
  hasWaited,
  labelDrift,
  lastRepairOf,
  mayBeFrozen,
  uninstallConsent,
} from "../../facts/state.ts";
import type { BundleFacts, Family } from "../../facts/types.ts";
import { LABEL, SYSTEM_NAMESPACE } from "../../objects.ts";
import { listControllers, type Root, readConditions, type Stall } from "./root.ts";

type Cause = Omit<Root, "object" | "basis">;

export function bundleStall(evidence: FleetEvidence, family: Family): Stall | undefined {
  const { bundle, deployments } = family;
  if (!bundle || bundle.deletingSince) return undefined;
  const cause = unfinishedRepair(family, bundle) ?? overdueCause(evidence, family, bundle);
  if (!cause || mayBeFrozen(family)) return undefined;
  return {
    root: { object: family.ref, basis: basisOfBundle(family), ...cause },
    waiting: deployments.map(({ ref }) => ref),
  };
}

function unfinishedRepair(family: Family, bundle: BundleFacts): Cause | undefined {
  return hasValuesError(bundle) && awaitsNudge(family) ? staleError(family) : undefined;
}

function overdueCause(evidence: FleetEvidence, family: Family, bundle: BundleFacts): Cause | undefined {
  // A repair of its values removes the earlier cause. A nudge removes none, so the wait goes on through it.
  const since = latest(bundle.changedAt, lastRepairOf(family), bundle.error?.since);
  if (bundle.isPaused || !hasWaited(evidence, since)) return undefined;
  const cause = causeOf(evidence, family, bundle);
  return cause && { since, ...cause };
}

function causeOf({ now }: FleetEvidence, family: Family, bundle: BundleFacts): Cause | undefined {
  const { error } = bundle;
  const isDead = controllerOf(bundle, now) === "dead";
  if (error?.cause === "template") {
    const message = `The values template fails for Cluster ${error.subject}, which stops the Bundle for every cluster.`;
    return {
      cause: "template-error",
      message,
      details: { cluster: error.subject },
      next: [readConditions(bundle.ref)],
    };
  }
  if (isDead && (!bundle.isObserved || error || labelDrift(bundle, family.deployments).length > 0))
    return noController(bundle);
  if (hasValuesError(bundle)) return staleError(family);
  if (error)
    return {
      cause: "bundle-error",
      message: "Fleet's controller stops on an error in this Bundle.",
      next: [readConditions(bundle.ref)],
    };
  return bundle.isObserved ? undefined : notReconciled(family, bundle);
}

function notReconciled(family: Family, { changedAt = "", repairedAt = "" }: BundleFacts): Cause {
  const message = "The Bundle has changed, and Fleet's controller has not taken it up.";
  const cause = nudged(family, "bundle-not-reconciled", message);
  if (repairedAt < changedAt || !repairedAt) return cause;
  const note = `A nudge at ${repairedAt} has not helped. Fleet retries some errors, such as a missing downstreamResources source, without writing a status. Its log names them:`;
  const readLog = {
    note,
    kubectl: ["logs", "deployment/fleet-controller", "-n", SYSTEM_NAMESPACE, "--tail=50"],
  };
  return { ...cause, details: { nudgedAt: repairedAt }, next: [readLog] };
}

function noController({ labels, lease }: BundleFacts): Cause {
  const shard = labels?.[LABEL.shard];
  return {
    cause: "no-controller",
    about: { kind: "Shard", name: shard ?? "(default)" },
    message: `No controller is running for ${shard ? `shard ${shard}` : "the default shard"}: its Lease is ${lease.state === "absent" ? "missing" : "not being renewed"}.`,
    details: { shard: shard ?? "", leaseRenewedAt: lease.renewedAt },
    next: [
      listControllers(
        shard
          ? `Start a controller for that shard, or correct the label ${LABEL.shard}.`
          : "Start fleet-controller.",
      ),
    ],
  };
}

function staleError(family: Family): Cause {
  return nudged(
    family,
    "stale-error",
    "Its Secrets are sound again, but Fleet has not looked since, and does not retry by itself.",
  );
}

export function nudged(family: Family, cause: Root["cause"], message: string): Cause {
  const allow = uninstallConsent(family);
  return { cause, message, nudge: allow, next: [healStep(targetWords(family.ref), allow)] };
}
