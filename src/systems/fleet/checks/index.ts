import type { Coverage } from "#analysis/analyzer.ts";
import type { Finding, Wait } from "#analysis/finding.ts";
import { hasWaited, isFinding } from "#analysis/grace.ts";
import { describeRef, idOf, type ObjectRef, parseId } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { distinctBy } from "#support/collections.ts";
import { stringDataFinding } from "#systems/stringdata/finding.ts";
import { gapsIn } from "#workloads/words.ts";
import { BUNDLE_DEPLOYMENT, GIT_REPO, HELM_OP } from "../api/resources.ts";
import { reachedBy, undeployedOf } from "../facts/progress.ts";
import { type FleetEvidence, unreadDeploymentsOf } from "../facts/state.ts";
import type { BundleGroup, FleetFacts } from "../facts/types.ts";
import { checkBundleValues } from "./bundle-values.ts";
import { checkControllers } from "./controllers.ts";
import { checkFiles, checkUnrendered } from "./files.ts";
import { checkLabels, checkNameClash, checkStuckDeleting } from "./lifecycle.ts";
import { checkMissingBundles } from "./missing-bundles.ts";
import { checkStaleOwners, checkStraySecrets } from "./orphans.ts";
import { checkOverlaps } from "./overlap.ts";
import { checkPauses } from "./pauses.ts";
import { checkReadiness } from "./readiness.ts";
import { countReleases, unreadReleases } from "./release-coverage.ts";
import { checkReleaseNames } from "./release-names.ts";
import { checkReleases } from "./releases.ts";
import { checkAgents } from "./stalls/clusters.ts";
import { checkStalls } from "./stalls/index.ts";
import { checkCustomizations, checkTargets } from "./targets.ts";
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
    ...checkTargets(evidence.facts, group),
    ...checkCustomizations(evidence.facts, group),
    ...checkFiles(evidence.facts, group),
    ...checkUnrendered(evidence.facts, group),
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
    ...checkMissingBundles(evidence),
    ...checkPauses(evidence),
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
  const results = [
    ...faults,
    ...warnings,
    ...releases.filter((finding) => !isDue(finding)),
    ...checkUnfinished(evidence, namedIn([...faults, ...warnings.filter(isFinding)], true)),
    ...checkControllers(evidence, stalls),
    ...evidence.facts.groups.flatMap((group) => checkReleaseNames(evidence.facts, group)),
  ];
  return results.map(withDeploymentsHeldUp(evidence.facts));
}

/** What keeps a commit from a Bundle keeps it from that Bundle's clusters too. */
function withDeploymentsHeldUp({ groups }: FleetFacts): (result: Finding | Wait) => Finding | Wait {
  const byKey = new Map(groups.map((group) => [group.key, group]));
  return (result) => {
    if (!isFinding(result) || !result.holdsUp || ![GIT_REPO.kind, HELM_OP.kind].includes(result.object.kind))
      return result;
    const beyond = result.holdsUp.flatMap((bundle) => byKey.get(idOf(bundle)) ?? []).flatMap(reachedBy);
    return { ...result, holdsUp: [...result.holdsUp, ...beyond] };
  };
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

export function coverage({ facts, now }: FleetEvidence, isInScope: (object: ObjectRef) => boolean): Coverage {
  const gaps = [
    ...leftOutOfDump(facts, isInScope),
    ...unreadReleases(facts, isInScope, now),
    ...unreadOfWalks(facts, isInScope),
  ];
  return { gaps, releases: countReleases(facts, isInScope) };
}

function unreadOfWalks(
  { groups, clusters, gitRepos }: FleetFacts,
  isInScope: (object: ObjectRef) => boolean,
): Gap[] {
  const gaps = [
    ...groups.flatMap(({ deployments }) =>
      deployments.flatMap(({ ref, live, cluster = "" }) =>
        live && isInScope(ref) ? gapsIn(live.workloads, parseId(cluster).name) : [],
      ),
    ),
    ...clusters.flatMap(({ ref, agent }) => (agent && isInScope(ref) ? gapsIn([agent], ref.name) : [])),
    ...gitRepos.flatMap(({ ref, job }) => (job && isInScope(ref) ? gapsIn([job]) : [])),
  ];
  return distinctBy(gaps, ({ what }) => what);
}

/** In a cluster, a read that fails is a gap already, and a Bundle's count may only be ahead of our list. */
function leftOutOfDump({ isDump, groups }: FleetFacts, isInScope: (object: ObjectRef) => boolean): Gap[] {
  const isAsked = (group: BundleGroup): boolean =>
    isInScope(group.ref) || undeployedOf(group).some(isInScope);
  const lacking = isDump
    ? groups.reduce((sum, group) => sum + (isAsked(group) ? unreadDeploymentsOf(group) : 0), 0)
    : 0;
  const reason = `the input lacks ${lacking} that the Bundles' status counts`;
  return lacking > 0 ? [{ what: BUNDLE_DEPLOYMENT.plural, cause: "omitted", reason, essential: true }] : [];
}
