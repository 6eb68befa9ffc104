// Whatever Fleet does not call done, and no other check has named. It is never sound: it waits for something that
// we can point at, or else it becomes a stall with the cause `unknown`.

import type { Cause } from "#analysis/cause.ts";
import { because, errorNamed } from "#analysis/errors/explain.ts";
import { CLUSTER_KEY, type Finding, type Wait } from "#analysis/finding.ts";
import { removeFinalizerStep, showMessagesStep } from "#analysis/step.ts";
import { latest } from "#kube/metadata.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { type Address, addressOf } from "#store/source.ts";
import { count, someOf } from "#support/words.ts";
import type { Failure } from "../api/conditions.ts";
import { GIT_REPO } from "../api/resources.ts";
import { EstateIndex } from "../facts/estate-index.ts";
import { bundleInputs, deploymentInputs } from "../facts/inputs.ts";
import { isBundleDone, isHeldBackIn, isPassedOn } from "../facts/progress.ts";
import type { FleetEvidence } from "../facts/state.ts";
import {
  hasUnreadSecret,
  hasValuesError,
  isComplete,
  isDone,
  isUnavailable,
  lastRepairOf,
  mayBeFrozen,
  stateOf,
  unreadDeploymentsOf,
  waitingSince,
} from "../facts/state.ts";
import type {
  BundleFacts,
  BundleGroup,
  ClusterFacts,
  DeploymentFacts,
  FleetFacts,
  ObjectFacts,
  OriginFacts,
} from "../facts/types.ts";
import { CLUSTERS, GIT_REPOS, HELM_OPS } from "../sources/management.ts";
import type { Owner } from "./cures/settings.ts";
import { fleetTarget } from "./cures/settings.ts";
import { STALL_CAUSES } from "./stalls/causes.ts";
import { type Root, stallFinding } from "./stalls/root.ts";
import { summaryFinding } from "./summary.ts";
import { WAIT_CAUSES } from "./wait-causes.ts";

type Result = Finding | Wait;

export function checkUnfinished({ facts }: FleetEvidence, isNamed: (object: ObjectRef) => boolean): Result[] {
  const results: Result[] = [];
  const unfinished = new Set<BundleFacts | undefined>();
  const mayAwaitDependency = dependencyTest(facts);
  for (const group of facts.groups) {
    const open = group.deployments.filter((deployment) => !isDone(deployment));
    results.push(...behindBundle(group, isNamed));
    if (open.length === 0 && (!group.bundle || isBundleDone(group))) continue;
    unfinished.add(group.bundle);
    results.push(...ofGroup({ facts, group }, open, isNamed, mayAwaitDependency));
  }
  const index = new EstateIndex(facts);
  const isOpen = (owner: OriginFacts | ClusterFacts): boolean =>
    Boolean(owner.deletingSince || (owner.unmet && !index.onlyLags(owner))) && !isNamed(owner.ref);
  for (const origin of [...facts.gitRepos, ...facts.helmOps].filter(isOpen)) {
    const bundles = index.groupsOf(origin).flatMap(({ bundle }) => bundle ?? []);
    results.push(
      ofOrigin(
        origin,
        bundles,
        bundles.filter((bundle) => unfinished.has(bundle) || isNamed(bundle.ref)),
      ),
    );
  }
  for (const cluster of facts.clusters) {
    const awaited = index.awaitedOn(cluster).filter((group) => unreadDeploymentsOf(group) === 0);
    if (awaited.length > 0)
      results.push(
        waitOn(
          cluster,
          WAIT_CAUSES.pending,
          `Fleet has made no deployment there yet for Bundle ${someOf(awaited.map(({ ref }) => ref.name))}.`,
        ),
      );
    if (isOpen(cluster)) results.push(ofCluster(cluster, index));
  }
  return results;
}

/** Gives waits for the deployments that Fleet calls done, while their Bundle has more for them. */
function behindBundle(group: BundleGroup, isNamed: (object: ObjectRef) => boolean): Wait[] {
  const { bundle, deployments } = group;
  const isHeldBack = isHeldBackIn(group);
  const [cause, message] =
    bundle && isPassedOn(bundle)
      ? [WAIT_CAUSES.rollout, "The Bundle has a change for it, which waits for its turn in the rollout."]
      : [WAIT_CAUSES.bundle, "Fleet has yet to pass the Bundle's change on to it."];
  return deployments
    .filter((one) => isHeldBack(one) && isDone(one) && !isNamed(one.ref))
    .map((one) => waitOn(one, cause, message));
}

/** What a deployment depends on may be paused, or have a finding that is no stall, or not have been read. */
function dependencyTest({ groups, wholeNamespaces }: FleetFacts): (deployment: DeploymentFacts) => boolean {
  const isDependent = ({ error }: DeploymentFacts): boolean => errorNamed(error, "dependency") !== undefined;
  let busy: Set<string | undefined> | undefined;
  return (deployment: DeploymentFacts): boolean => {
    if (!isDependent(deployment)) return false;
    const { namespace = "" } = deployment.ref;
    busy ??= new Set(
      groups.flatMap(({ deployments }) =>
        deployments.filter((one) => !isDone(one) && !isDependent(one)).map(({ ref }) => ref.namespace),
      ),
    );
    return busy.has(namespace) || wholeNamespaces?.includes(namespace) === false;
  };
}

function ofGroup(
  { facts, group }: Owner,
  open: DeploymentFacts[],
  isNamed: (object: ObjectRef) => boolean,
  mayAwaitDependency: (deployment: DeploymentFacts) => boolean,
): Result[] {
  const named = [group.ref, ...group.deployments.map(({ ref }) => ref)].find(isNamed);
  return [
    ...open
      .filter(({ ref }) => !isNamed(ref))
      .map((deployment) =>
        mayAwaitDependency(deployment)
          ? waitOn(
              deployment,
              WAIT_CAUSES.dependency,
              "The deployment waits for a Bundle that it depends on.",
              deployment.error?.since,
            )
          : ofDeployment(group, deployment, named),
      ),
    ...(group.bundle && !isNamed(group.ref) ? [ofBundle({ facts, group }, group.bundle, open, named)] : []),
  ];
}

function waitOn({ ref }: ObjectFacts, cause: Cause, message: string, since?: string): Wait {
  return { object: ref, key: CLUSTER_KEY, cause, message, since };
}

function unknownStall(
  object: ObjectFacts & { unmet?: Failure },
  inputs: Address[],
  since?: string,
  stateName?: string,
): Finding {
  const { ref, unmet, deletingSince, finalizers = [] } = object;
  const what = unmet ? `its ${unmet.type} condition is not met` : `its state is ${stateName ?? "not Ready"}`;
  const deleting = `The ${ref.kind} is still being deleted, held by ${finalizers.join(", ") || "a finalizer"}.`;
  const root: Root = {
    object: ref,
    cause: STALL_CAUSES.unknown,
    message: deletingSince
      ? deleting
      : because(`Fleet does not report the ${ref.kind} as done: ${what}`, unmet),
    since: deletingSince ?? since,
    explanation: unmet,
    next: [
      deletingSince && finalizers[0]
        ? removeFinalizerStep(
            fleetTarget(ref),
            finalizers,
            finalizers[0],
            "If the controller behind that finalizer is gone for good, remove the finalizer. That skips the controller's clean-up:",
          )
        : { note: "Its Events may say more:", kubectl: ["events", "--for", fleetTarget(ref)] },
      showMessagesStep(ref),
    ],
    inputs,
  };
  return stallFinding(root, []);
}

function ofDeployment(group: BundleGroup, deployment: DeploymentFacts, named?: ObjectRef): Result {
  const { isPaused, isOffSchedule, deletingSince, unmet } = deployment;
  if (isPaused && !deletingSince)
    return waitOn(
      deployment,
      WAIT_CAUSES.paused,
      "The deployment is paused, so the agent leaves it as it is.",
    );
  if (isOffSchedule && !deletingSince)
    return waitOn(
      deployment,
      WAIT_CAUSES["off-schedule"],
      "The deployment waits for its cluster's schedule.",
    );
  const stateName = stateOf(deployment);
  // Trouble elsewhere in the Bundle can hold a deployment back, but does not explain a condition of its own.
  if (named && (stateName !== "Ready" || !unmet))
    return waitOn(deployment, WAIT_CAUSES.bundle, `It waits on ${describeRef(named)}.`, deletingSince);
  if (hasUnreadSecret(deployment))
    return waitOn(
      deployment,
      WAIT_CAUSES.unchecked,
      "Its options Secret, which may be the cause, was not read.",
    );
  if (group.bundle?.deletingSince)
    return waitOn(deployment, WAIT_CAUSES.deleting, "Its Bundle is being deleted.", deletingSince);
  if (stateName === "OutOfSync" && (!group.bundle || group.deployments.some(isUnavailable)))
    return waitOn(
      deployment,
      WAIT_CAUSES.rollout,
      "A change is staged, and waits for its turn in the rollout.",
    );
  const since = latest(unmet?.since ?? waitingSince({ deployment, group }), lastRepairOf(group));
  return unknownStall(deployment, deploymentInputs(deployment), since, stateName);
}

function ofBundle(
  { facts, group }: Owner,
  bundle: BundleFacts,
  open: DeploymentFacts[],
  named?: ObjectRef,
): Result {
  const { deletingSince, unmet } = bundle;
  // If this lasts, it becomes `bundle-stuck-deleting`.
  if (deletingSince)
    return waitOn(bundle, WAIT_CAUSES.deleting, "The Bundle is being deleted.", deletingSince);
  if (bundle.isPaused)
    return waitOn(bundle, WAIT_CAUSES.paused, "The Bundle is paused, and has something left to roll out.");
  if (open.length > 0)
    return waitOn(
      bundle,
      WAIT_CAUSES.deployments,
      `It waits on ${count(open.length, "BundleDeployment")}.`,
      unmet?.since,
    );
  if (named)
    return waitOn(bundle, WAIT_CAUSES.deployments, `It waits on ${describeRef(named)}.`, unmet?.since);
  const fromSummary = summaryFinding(
    bundle,
    group.deployments.map(({ cluster }) => cluster),
    bundleInputs(group),
  );
  // A cluster has shown all its deployments, so the status can only be ahead of our list, or behind a deletion.
  if (fromSummary && (facts.isDump || !isComplete(facts, group))) return fromSummary;
  if (fromSummary)
    return waitOn(bundle, WAIT_CAUSES.pending, "Its status names a deployment that was not in the list.");
  if (mayBeFrozen(group) && (hasValuesError(bundle) || !bundle.isObserved))
    return waitOn(
      bundle,
      WAIT_CAUSES.unchecked,
      "A Secret that may be the cause was not read.",
      unmet?.since,
    );
  if (!unmet && bundle.undeployed && isPassedOn(bundle))
    return waitOn(
      bundle,
      WAIT_CAUSES.pending,
      `Fleet has made no deployment yet for ${count(bundle.undeployed.length, "cluster")}.`,
    );
  // Fleet counts a deployment some moments after its agent has reported it.
  const reportedAt = group.deployments.reduce(
    (time, one) => latest(time, one.reportedAt),
    lastRepairOf(group),
  );
  const inputs = [...bundleInputs(group), ...group.deployments.flatMap(deploymentInputs)];
  return unknownStall(bundle, inputs, latest(unmet?.since ?? bundle.changedAt, reportedAt));
}

function ofOrigin(origin: OriginFacts, bundles: BundleFacts[], open: BundleFacts[]): Result {
  const { ref, unmet, deletingSince } = origin;
  if (origin.isPaused && !deletingSince)
    return waitOn(origin, WAIT_CAUSES.paused, `The ${ref.kind} is paused, and not Ready.`);
  if (open.length > 0 && (deletingSince || unmet?.type === "Ready"))
    return waitOn(
      origin,
      WAIT_CAUSES.bundles,
      `It waits on ${count(open.length, "Bundle")}.`,
      deletingSince ?? unmet?.since,
    );
  const since = bundles.reduce((time, bundle) => latest(time, bundle.reportedAt), unmet?.since);
  const inputs = [addressOf(ref.kind === GIT_REPO.kind ? GIT_REPOS : HELM_OPS, ref)];
  return unknownStall(origin, inputs, since);
}

function ofCluster(cluster: ClusterFacts, index: EstateIndex): Result {
  const { ref, unmet, deletingSince } = cluster;
  const inputs = [addressOf(CLUSTERS, ref)];
  if (unmet?.type !== "Ready" || deletingSince) return unknownStall(cluster, inputs, unmet?.since);
  // Its Ready condition speaks of deployments that a dump may have left out on purpose, unless it holds none at all.
  const fromSummary =
    index.hasDeployments || index.wasListed(cluster)
      ? undefined
      : (summaryFinding(cluster, [], inputs) ?? unknownStall(cluster, inputs, unmet.since));
  return (
    fromSummary ??
    waitOn(cluster, WAIT_CAUSES.deployments, "Not all of its deployments are Ready.", unmet.since)
  );
}
