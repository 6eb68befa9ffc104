// Stalls in the controller: it does not get through its pass over a Bundle.

import type { Cause } from "#analysis/cause.ts";
import { because, errorNamed } from "#analysis/errors/explain.ts";
import { hasWaited } from "#analysis/grace.ts";
import type { Step } from "#analysis/step.ts";
import { healStep, showMessagesStep, targetWords } from "#analysis/step.ts";
import { latest } from "#kube/metadata.ts";
import { parseId } from "#kube/objects.ts";
import { MINUTE } from "#support/duration.ts";
import { count, someOf } from "#support/words.ts";
import type { BundleError } from "../../api/conditions.ts";
import { LABEL } from "../../api/labels.ts";
import { parseRelease } from "../../api/names.ts";
import { uninstallConsent } from "../../facts/consent.ts";
import { bundleInputs } from "../../facts/inputs.ts";
import { labelDrift } from "../../facts/labels.ts";
import { reachedBy, waitingForPass } from "../../facts/progress.ts";
import {
  awaitsNudge,
  controllerOf,
  type FleetEvidence,
  hasValuesError,
  isDone,
  lastRepairOf,
  mayBeFrozen,
} from "../../facts/state.ts";
import type { BundleFacts, BundleGroup, DeploymentFacts, FleetFacts } from "../../facts/types.ts";
import { outrunsBundle } from "../../model/changing-values.ts";
import { controllerLogStep, controllerSteps } from "../cures/controllers.ts";
import { bundleErrorSteps } from "../cures/errors.ts";
import type { Owner } from "../cures/settings.ts";
import { authorStep } from "../cures/settings.ts";
import { STALL_CAUSES } from "./causes.ts";
import { type Root, type Stall, withWalk } from "./root.ts";

type Reason = Omit<Root, "object" | "inputs">;

export function bundleStall(evidence: FleetEvidence, group: BundleGroup): Stall | undefined {
  const { bundle } = group;
  if (!bundle || bundle.deletingSince) return undefined;
  const cause =
    unfinishedRepair(group, bundle) ?? (bundle.isPaused ? undefined : reasonOf(evidence, group, bundle));
  // A broken Secret stops the Bundle too, and has its own finding. Only a template error is reported beside it.
  if (!cause || (mayBeFrozen(group) && cause.cause !== STALL_CAUSES["template-error"])) return undefined;
  // The age starts again after a repair of the values, and not after a nudge, which changes nothing.
  const since = latest(bundle.changedAt, lastRepairOf(group), bundle.error?.since);
  return {
    root: {
      object: group.ref,
      inputs: bundleInputs(group),
      since,
      progress: `${bundle.observedGeneration}`,
      ...cause,
    },
    waiting: cause.cause === STALL_CAUSES["no-controller"] ? waitingForPass(group) : reachedBy(group),
  };
}

function unfinishedRepair(group: BundleGroup, bundle: BundleFacts): Reason | undefined {
  if (hasValuesError(bundle) && !bundle.values.secret.isSkipped && awaitsNudge(group))
    return { ...staleError(group), isPermanent: true };
  const message =
    "The Bundle's deployments are sound again, but its status still counts one as WaitApplied, and Fleet will not look by itself.";
  return hasStaleSummary(group, bundle)
    ? { ...nudged(group, STALL_CAUSES["stale-error"], message), isPermanent: true }
    : undefined;
}

/**
 * Fleet sums up the deployments before it promotes them, and looks again only when an agent reports. After a
 * `regenerate` of unchanged values, the agent has nothing to report.
 */
function hasStaleSummary(
  { deployments }: BundleGroup,
  { repairedAt, summary, isObserved, error }: BundleFacts,
): boolean {
  if (!repairedAt || !isObserved || error) return false;
  const counted = new Set(
    summary?.nonReady.filter(({ state }) => state === "WaitApplied").map(({ cluster }) => cluster),
  );
  return deployments.some(
    (one) => counted.has(one.cluster ?? "") && isDone(one) && (one.reportedAt ?? "") <= repairedAt,
  );
}

function reasonOf(evidence: FleetEvidence, group: BundleGroup, bundle: BundleFacts): Reason | undefined {
  const { facts, now } = evidence;
  const { error } = bundle;
  const ofError = {
    since: latest(error?.since, lastRepairOf(group)),
    explanation: error,
    isRetried: true,
  };
  if (error?.cause === "template") return { ...ofError, ...templateError({ facts, group }, bundle, error) };
  const isDead = controllerOf(bundle, now) === "dead";
  if (isDead && (!bundle.isObserved || error || labelDrift(bundle, group.deployments).length > 0))
    return noController(facts, bundle);
  if (hasValuesError(bundle)) return bundle.values.secret.isSkipped ? brokenSecret(group) : staleError(group);
  if (error)
    return {
      ...ofError,
      cause: STALL_CAUSES["bundle-error"],
      message: because("Fleet's controller stops on an error in this Bundle", error),
      next: otherErrorSteps({ facts, group }, bundle, error),
    };
  return bundle.isObserved ? randomValues(evidence, group, bundle) : notReconciled(facts, group, bundle);
}

function otherErrorSteps(owner: Owner, bundle: BundleFacts, error: BundleError): Step[] {
  const exact = bundleErrorSteps(owner, error);
  return exact.length > 0
    ? exact
    : [
        authorStep(owner, "If the error names a setting of the Bundle, correct that"),
        controllerLogStep(owner.facts, bundle),
        showMessagesStep(bundle.ref),
      ];
}

/** A function may be used in a way that gives the same result, so the IDs must still be changing. */
function randomValues(evidence: FleetEvidence, group: BundleGroup, bundle: BundleFacts): Reason | undefined {
  const { facts, now } = evidence;
  const { ref, deployments } = group;
  const { changingFunctions = [], generation, changedAt = "" } = bundle;
  const isLooping = (one: DeploymentFacts): boolean =>
    outrunsBundle(one.generation, generation) &&
    // Pauses and regenerates write the deployment too, but install nothing.
    ((parseRelease(one.release)?.revision ?? Infinity) > (generation ?? 0) + 2 || one.content === "absent") &&
    (one.changedAt === undefined
      ? one.id !== one.appliedId
      : one.changedAt > changedAt && now - Date.parse(one.changedAt) < MINUTE);
  // In v0.13 a new ID can purge the Content, and the loop then stands still. In a rollout that passes by itself.
  const isPurged = (one: DeploymentFacts): boolean =>
    (one.content === "absent" || errorNamed(one.error, "content-missing") !== undefined) &&
    (one.generation ?? 0) > (generation ?? 0) &&
    hasWaited(evidence, one.changedAt);
  if (changingFunctions.length === 0 || !deployments.some((one) => isLooping(one) || isPurged(one)))
    return undefined;
  return {
    cause: STALL_CAUSES["random-values"],
    message: `The Bundle's values call ${changingFunctions.join(" and ")}, so each of Fleet's passes makes a new deploymentID, and the release is installed again and again.`,
    details: { functions: changingFunctions },
    next: [
      {
        note: "This names the value:",
        kubectl: ["fleetdoctor", "render", ...targetWords(ref)],
      },
      authorStep({ facts, group }, "Put a fixed value there, or read one with helm.valuesFrom"),
    ],
  };
}

function templateError(
  owner: Owner,
  { ref, templateFailures = [] }: BundleFacts,
  error: BundleError,
): Reason {
  // A cluster in the Bundle's own workspace needs only its name.
  const nameOf = (id: string): string => (parseId(id).namespace === ref.namespace ? parseId(id).name : id);
  const rendered = templateFailures.map(
    ({ reason, clusters }) =>
      `The values template fails for ${count(clusters.length, "cluster")} (${someOf(clusters.map(nameOf), 10)}) at ${reason}.`,
  );
  const why = rendered.join(" ") || because(`The values template fails for Cluster ${error.subject}`, error);
  const clusters = templateFailures.flatMap((failure) => failure.clusters).sort();
  const render: Step = {
    note: "To list every cluster with its values or its error:",
    kubectl: ["fleetdoctor", "render", ...targetWords(ref)],
  };
  return {
    cause: STALL_CAUSES["template-error"],
    message: `${why} That stops the Bundle for every cluster.`,
    details: { cluster: error.subject, clusters: clusters.length > 0 ? clusters : undefined },
    next: [
      ...bundleErrorSteps(owner, error),
      authorStep(owner, "Correct the template in its values"),
      clusters.length > 0 ? render : showMessagesStep(ref),
    ],
  };
}

function notReconciled(facts: FleetFacts, group: BundleGroup, bundle: BundleFacts): Reason {
  const { changedAt = "", repairedAt = "" } = bundle;
  const message = "The Bundle has changed, and Fleet's controller has not acted on the change.";
  const cause = nudged(group, STALL_CAUSES["bundle-not-reconciled"], message);
  if (repairedAt < changedAt || !repairedAt) return cause;
  const note =
    "A nudge has not helped. Fleet retries some errors, such as a missing downstreamResources source, without writing a status. Its log names them:";
  return { ...cause, details: { nudgedAt: repairedAt }, next: [controllerLogStep(facts, bundle, note)] };
}

function noController(facts: FleetFacts, bundle: BundleFacts): Reason {
  const { labels, lease } = bundle;
  const shard = labels?.[LABEL.shard];
  return withWalk(
    {
      cause: STALL_CAUSES["no-controller"],
      about: { kind: "Shard", name: shard ?? "(default)" },
      message: `No controller is running for ${shard ? `shard ${shard}` : "the default shard"}: its Lease is ${lease.state === "absent" ? "missing" : "not being renewed"}.`,
      ...(lease.renewedAt && { since: lease.renewedAt }),
      details: { shard: shard ?? "", leaseRenewedAt: lease.renewedAt },
      next: controllerSteps(facts, bundle),
    },
    lease.controller,
  );
}

function brokenSecret({ ref }: BundleGroup): Reason {
  return {
    cause: STALL_CAUSES["bundle-error"],
    message: "Fleet has stopped this Bundle on an options Secret that is missing, or does not fit its hash.",
    next: [healStep(targetWords(ref), [], "Someone who may read Secrets can repair it:")],
  };
}

function staleError(group: BundleGroup): Reason {
  const message =
    "The Bundle's Secrets match their hashes again, but Fleet has not looked since, and does not retry by itself.";
  // After its self-heal Fleet does retry, within seconds.
  const waitMessage =
    "The Bundle's status still reports a bad options Secret, and Fleet has yet to look again.";
  return { ...nudged(group, STALL_CAUSES["stale-error"], message), waitMessage };
}

export function nudged(group: BundleGroup, cause: Cause, message: string): Reason {
  const allow = uninstallConsent(group);
  return {
    cause,
    message,
    repair: { action: "nudge", allow },
    next: [healStep(targetWords(group.ref), allow)],
  };
}
