// This says what each of Fleet's objects must show to be sound.

import type { Assessment, Doubt } from "#analysis/verdict.ts";
import { refOf, SECRET } from "#kube/objects.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT } from "../api/resources.ts";
import { EstateIndex } from "../facts/estate-index.ts";
import { isBundleDone, isHeldBackIn, isPassedOn } from "../facts/progress.ts";
import { hasNotableSecret } from "../facts/select.ts";
import type { FleetEvidence } from "../facts/state.ts";
import { isDone, unreadDeploymentsOf } from "../facts/state.ts";
import type {
  BundleFacts,
  BundleGroup,
  ClusterFacts,
  DeploymentFacts,
  FleetFacts,
  GitRepoFacts,
  OriginFacts,
} from "../facts/types.ts";
import { isShownGone } from "./stalls/abandoned.ts";

function lacks(what: string, message: string, isEssential = true): Doubt {
  return { what, message, weight: isEssential ? "essential" : "noted", isAboutOthers: true };
}

export function assess({ facts }: FleetEvidence): Assessment[] {
  const index = new EstateIndex(facts);
  const assessments: Assessment[] = facts.straySecrets.map(({ ref }) => ({ object: ref, isDone: true }));
  for (const group of facts.groups) {
    const { bundle, deployments } = group;
    const isHeldBack = isHeldBackIn(group);
    for (const one of deployments)
      assessments.push({
        object: one.ref,
        isDone: isCurrent(one) && !isHeldBack(one),
        doubt: aboutDeployment(facts, group, one),
      });
    if (bundle)
      assessments.push({
        object: bundle.ref,
        isDone: isBundleDone(group),
        doubt: aboutBundle(group, bundle),
        parts: deployments.map(({ ref }) => ref),
        lacksParts:
          !isPassedOn(bundle) ||
          Boolean(bundle.undeployed?.length) ||
          (bundle.summary?.targeted ?? 0) > deployments.length,
      });
    for (const { ref } of [bundle ?? [], deployments].flat().filter(hasNotableSecret))
      assessments.push({ object: refOf(SECRET.kind, ref), isDone: true });
  }
  return assessments.concat(
    facts.clusters.map((cluster) => ofCluster(facts, index, cluster)),
    [...facts.gitRepos, ...facts.helmOps].map((origin) => ofOrigin(facts, index, origin)),
    (facts.clusterGroups ?? []).map(({ ref }) => ({
      object: ref,
      isDone: true,
      parts: facts.clusters
        .filter((one) => one.ref.namespace === ref.namespace && one.groups?.includes(ref.name))
        .map((one) => one.ref),
    })),
  );
}

/** A release in mid-upgrade, or one that has changed since it was read, is not known to run the deployment. */
function isCurrent(deployment: DeploymentFacts): boolean {
  const release = deployment.running?.state;
  return Boolean(deployment.id) && isDone(deployment) && release !== "unsettled" && release !== "unapplied";
}

function aboutSecret({
  values: { recordedHash, secret },
  deletingSince,
}: DeploymentFacts | BundleFacts): Doubt | undefined {
  if (!recordedHash || secret.state !== "unread" || deletingSince) return undefined;
  return {
    what: SECRET.plural,
    weight: secret.isSkipped ? "skipped" : "essential",
    message: "The Secret with its values was not read.",
  };
}

function aboutDeployment(
  facts: FleetFacts,
  group: BundleGroup,
  deployment: DeploymentFacts,
): Doubt | undefined {
  const { running, isRedeployOwed } = deployment;
  const ofSecret = aboutSecret(deployment);
  if (ofSecret?.weight === "essential") return ofSecret;
  const isAbandoned = group.state === "absent" && isShownGone(facts, group.ref);
  if (!group.bundle && !isAbandoned && isCurrent(deployment))
    return lacks(BUNDLE.plural, "Its Bundle, which may have a change for it, was not read.");
  if (isRedeployOwed && running?.state !== "verified")
    return {
      what: "releases",
      weight: "holds-back-wait",
      message: "Its values were repaired, and its release may still run the wrong ones.",
    };
  if (running?.state === "unread" || running?.state === "unproven")
    return {
      what: "releases",
      weight: "noted",
      message: `Its release was not compared: ${running.failure ?? "no values are proven"}.`,
    };
  return ofSecret;
}

function aboutBundle(group: BundleGroup, bundle: BundleFacts): Doubt | undefined {
  const unread = unreadDeploymentsOf(group);
  const ofSecret = aboutSecret(bundle);
  if (ofSecret?.weight === "essential" || (unread === 0 && group.isComplete !== false)) return ofSecret;
  // An unread Secret makes the group incomplete too, and is then the reason to give.
  if (unread === 0 && group.deployments.some(({ values }) => values.secret.isSkipped))
    return { what: SECRET.plural, weight: "skipped", message: "Its deployments' Secrets were not read." };
  // `coverage`, or the failed read itself, says whether that makes the exit code 2.
  return lacks(BUNDLE_DEPLOYMENT.plural, "Not all of its deployments were read.", false);
}

function ofCluster(facts: FleetFacts, index: EstateIndex, cluster: ClusterFacts): Assessment {
  const { ref, unmet, deletingSince, counted = 0, lacksBundles } = cluster;
  const deployments = index.deploymentsOn(cluster);
  const awaited = index.awaitedOn(cluster);
  const message = "Not all Bundles and deployments that belong to it were read.";
  const isAlone = facts.isDump && counted > 0 && !index.hasDeployments;
  const isPartial =
    lacksBundles || !index.wasListed(cluster) || awaited.some((group) => unreadDeploymentsOf(group) > 0);
  return {
    object: ref,
    isDone: !deletingSince && (!unmet || index.onlyLags(cluster)) && awaited.length === 0,
    doubt: isAlone || isPartial ? lacks(BUNDLE_DEPLOYMENT.plural, message, Boolean(isAlone)) : undefined,
    parts: deployments.map((one) => one.ref),
  };
}

function ofOrigin(facts: FleetFacts, index: EstateIndex, origin: OriginFacts): Assessment {
  const { ref, unmet, deletingSince, counted = 0 } = origin;
  const groups = index.groupsOf(origin);
  const isShownEmpty = (origin as GitRepoFacts).bundleNames?.length === 0 && counted === 0;
  const isAlone =
    facts.isDump && groups.length === 0 && (counted > 0 || facts.groups.length === 0) && !isShownEmpty;
  // Its Bundles are listed apart from it, so one that has just been made can be named and not read.
  const isPartial =
    groups.length < ((origin as GitRepoFacts).bundleNames?.length ?? 0) ||
    (groups.reduce((sum, { deployments }) => sum + deployments.length, 0) < counted && Boolean(unmet));
  const isEssential = Boolean(isAlone) && facts.groups.length === 0;
  return {
    object: ref,
    isDone: !deletingSince && !isShownEmpty && (!unmet || index.onlyLags(origin)),
    doubt:
      isAlone || isPartial
        ? lacks(BUNDLE.plural, "Not all of its Bundles were read.", isEssential)
        : undefined,
    parts: groups.map((group) => group.ref),
  };
}
