// Stalls in the controller: it does not get through its pass over a Bundle.
import { healStep, targetWords } from "#analysis/finding.ts";
import { latest } from "#store/metadata.ts";
import {
  awaitsNudge,
  bundleInputs,
  controllerOf,
  type FleetEvidence,
  hasValuesError,
  hasWaited,
  labelDrift,
  lastRepairOf,
  mayBeFrozen,
  uninstallConsent,
} from "../../facts/state.ts";
import type { BundleFacts, BundleGroup } from "../../facts/types.ts";
import { LABEL, SYSTEM_NAMESPACE } from "../../objects.ts";
import { listControllers, type Root, readConditions, type Stall } from "./root.ts";

type Cause = Omit<Root, "object" | "inputs">;

export function bundleStall(evidence: FleetEvidence, group: BundleGroup): Stall | undefined {
  const { bundle, deployments } = group;
  if (!bundle || bundle.deletingSince) return undefined;
  const cause = unfinishedRepair(group, bundle) ?? overdueCause(evidence, group, bundle);
  if (!cause || mayBeFrozen(group)) return undefined;
  return {
    root: { object: group.ref, inputs: bundleInputs(group), ...cause },
    waiting: deployments.map(({ ref }) => ref),
  };
}

function unfinishedRepair(group: BundleGroup, bundle: BundleFacts): Cause | undefined {
  return hasValuesError(bundle) && awaitsNudge(group) ? staleError(group) : undefined;
}

function overdueCause(evidence: FleetEvidence, group: BundleGroup, bundle: BundleFacts): Cause | undefined {
  // A repair of its values removes the earlier cause. A nudge removes none, so the wait goes on through it.
  const since = latest(bundle.changedAt, lastRepairOf(group), bundle.error?.since);
  if (bundle.isPaused || !hasWaited(evidence, since)) return undefined;
  const cause = causeOf(evidence, group, bundle);
  return cause && { since, ...cause };
}

function causeOf({ now }: FleetEvidence, group: BundleGroup, bundle: BundleFacts): Cause | undefined {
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
  if (isDead && (!bundle.isObserved || error || labelDrift(bundle, group.deployments).length > 0))
    return noController(bundle);
  if (hasValuesError(bundle)) return staleError(group);
  if (error)
    return {
      cause: "bundle-error",
      message: "Fleet's controller stops on an error in this Bundle.",
      next: [readConditions(bundle.ref)],
    };
  return bundle.isObserved ? undefined : notReconciled(group, bundle);
}

function notReconciled(group: BundleGroup, { changedAt = "", repairedAt = "" }: BundleFacts): Cause {
  const message = "The Bundle has changed, and Fleet's controller has not taken it up.";
  const cause = nudged(group, "bundle-not-reconciled", message);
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

function staleError(group: BundleGroup): Cause {
  return nudged(
    group,
    "stale-error",
    "Its Secrets match their hashes again, but Fleet has not looked since, and does not retry by itself.",
  );
}

export function nudged(group: BundleGroup, cause: Root["cause"], message: string): Cause {
  const allow = uninstallConsent(group);
  return { cause, message, nudge: allow, next: [healStep(targetWords(group.ref), allow)] };
}
