import type { Coverage } from "#analysis/analyzer.ts";
import type { Finding, Wait } from "#analysis/finding.ts";
import { hasWaited, isFinding } from "#analysis/verdict.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { count } from "#support/words.ts";
import { stringDataFinding } from "#systems/stringdata/finding.ts";
import { type FleetEvidence, hasUnreadSecret, unreadDeploymentsOf } from "../facts/state.ts";
import type { BundleGroup, FleetFacts } from "../facts/types.ts";
import { checkBundleValues } from "./bundle-values.ts";
import { checkLabels, checkNameClash, checkStuckDeleting } from "./lifecycle.ts";
import { checkStaleOwners, checkStraySecrets } from "./orphans.ts";
import { checkOverlaps } from "./overlap.ts";
import { checkReadiness, checkReleaseNames } from "./readiness.ts";
import { countReleases, unreadReleases } from "./release-coverage.ts";
import { checkReleases } from "./releases.ts";
import { checkAgents } from "./stalls/clusters.ts";
import { checkStalls } from "./stalls/index.ts";
import { checkTargets } from "./targets.ts";
import { checkUnfinished } from "./unfinished.ts";
import { checkDeploymentValues } from "./values.ts";

export function check(evidence: FleetEvidence): (Finding | Wait)[] {
  const ofGroups = evidence.facts.groups.flatMap((group) => [
    ...checkBundleValues(evidence.facts, group),
    ...checkDeploymentValues(evidence, group),
    ...checkStaleOwners(group),
    ...checkStuckDeleting(evidence, group),
    ...checkNameClash(evidence, group),
    ...checkLabels(evidence, group),
    ...checkStringData(group),
    ...checkTargets(group),
  ]);
  const overlaps = checkOverlaps(evidence.facts);
  const clashing = namedIn(
    ofGroups.filter(({ code }) => code === "bundle-name-clash"),
    false,
  );
  const stalls = checkStalls(evidence, overlaps).filter(({ object }) => !clashing(object));
  const releases = evidence.facts.groups.flatMap((group) => checkReleases(evidence.facts, group));
  // A revision that has only just begun explains nothing yet.
  const isDue = ({ grace }: Finding): boolean => !grace || hasWaited(evidence, grace.since, grace.atLeastMs);
  const faults = [
    ...ofGroups,
    ...checkStraySecrets(evidence),
    ...overlaps,
    ...stalls,
    ...releases.filter(isDue),
  ];
  // Each later check takes only the objects that those before it have left.
  const isAtFault = namedIn(faults, false);
  const warnings = [
    ...checkReadiness(evidence.facts, isAtFault),
    ...checkAgents(evidence, ({ ref }) => isAtFault(ref)),
  ];
  return [
    ...faults,
    ...warnings,
    ...releases.filter((finding) => !isDue(finding)),
    ...checkUnfinished(evidence, namedIn([...faults, ...warnings.filter(isFinding)], true)),
    ...evidence.facts.groups.flatMap((group) => checkReleaseNames(evidence.facts, group)),
  ];
}

/** A warning, such as of an overlap, does not explain why its object is not ready. */
function namedIn(findings: Finding[], countsAll: boolean): (object: ObjectRef) => boolean {
  const objects = findings
    .filter(({ severity }) => (countsAll ? severity !== "info" : severity === "error"))
    .flatMap(({ object, holdsUp = [] }) => (countsAll ? [object, ...holdsUp] : object));
  const named = new Set(objects.map(describeRef));
  return (object: ObjectRef): boolean => named.size > 0 && named.has(describeRef(object));
}

function checkStringData({ key, bundle, deployments }: BundleGroup): Finding[] {
  const owners = [...(bundle ? [bundle] : []), ...deployments.filter(({ values }) => values.secret.trace)];
  return owners.flatMap(({ ref, values: { secret } }) =>
    // Fleet's hashes cover the keys that linger too.
    secret.trace ? stringDataFinding(ref, secret.trace, { key, reads: () => true }) : [],
  );
}

export function unchecked(facts: FleetFacts): ObjectRef[] {
  const unread = facts.groups.flatMap(({ deployments }) =>
    deployments.filter(({ running }) => running?.state === "unread"),
  );
  return [...withUnreadSecrets(facts), ...unread.map(({ ref }) => ref)];
}

export function coverage({ facts, now }: FleetEvidence, isInScope: (object: ObjectRef) => boolean): Coverage {
  const gaps = [...leftOutOfDump(facts, isInScope), ...unreadReleases(facts, isInScope, now)];
  return { gaps, releases: countReleases(facts, isInScope) };
}

function withUnreadSecrets({ groups }: FleetFacts): ObjectRef[] {
  return groups
    .flatMap(({ bundle, deployments }) => [...(bundle ? [bundle] : []), ...deployments])
    .filter((object) => hasUnreadSecret(object) && !object.deletingSince)
    .map(({ ref }) => ref);
}

/** In a cluster, a read that fails is a gap already. */
function leftOutOfDump(facts: FleetFacts, isInScope: (object: ObjectRef) => boolean): Gap[] {
  if (!facts.isDump) return [];
  const secrets = withUnreadSecrets(facts).length;
  const deployments = facts.groups.reduce(
    (sum, group) => sum + (isInScope(group.ref) ? unreadDeploymentsOf(group) : 0),
    0,
  );
  const gap = (what: string, reason: string): Gap => ({ what, cause: "omitted", reason, essential: true });
  return [
    ...(secrets > 0
      ? [gap("secrets", `not in the input for ${count(secrets, "object")} with a valuesHash`)]
      : []),
    ...(deployments > 0
      ? [gap("bundledeployments", `the input lacks ${deployments} that the Bundles' status counts`)]
      : []),
  ];
}
