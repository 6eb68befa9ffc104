import type { Finding } from "#analysis/finding.ts";
import type { Gap } from "#store/source.ts";
import { count } from "#support/words.ts";
import { stringDataFinding } from "#systems/stringdata/finding.ts";
import { type FleetEvidence, hasUnreadSecret } from "../facts/state.ts";
import type { BundleGroup, FleetFacts } from "../facts/types.ts";
import { checkBundleValues } from "./bundle-values.ts";
import { checkLabels, checkNameClash, checkStuckDeleting } from "./lifecycle.ts";
import { checkStaleOwners, checkStraySecrets } from "./orphans.ts";
import { checkOverlaps } from "./overlap.ts";
import { checkStalls } from "./stalls/index.ts";
import { checkDeploymentValues } from "./values.ts";

export function check(evidence: FleetEvidence): Finding[] {
  const ofGroups = evidence.facts.groups.flatMap((group) => [
    ...checkBundleValues(group),
    ...checkDeploymentValues(evidence, group),
    ...checkStaleOwners(group),
    ...checkStuckDeleting(evidence, group),
    ...checkNameClash(evidence, group),
    ...checkLabels(evidence, group),
    ...checkStringData(group),
  ]);
  const overlaps = checkOverlaps(evidence.facts);
  return [...ofGroups, ...checkStraySecrets(evidence), ...overlaps, ...checkStalls(evidence, overlaps)];
}

function checkStringData({ key, bundle, deployments }: BundleGroup): Finding[] {
  const owners = [...(bundle ? [bundle] : []), ...deployments.filter(({ values }) => values.secret.trace)];
  return owners.flatMap(({ ref, values: { secret } }) =>
    secret.trace ? stringDataFinding(ref, secret.trace, key) : [],
  );
}

/** In a cluster, a read that fails is a gap already. */
export function secretsLeftOut({ isDump, groups }: FleetFacts): Gap[] {
  const hashed = isDump
    ? groups.flatMap(({ bundle, deployments }) => [...(bundle ? [bundle] : []), ...deployments])
    : [];
  const unread = hashed.filter((object) => hasUnreadSecret(object) && !object.deletingSince).length;
  const reason = `not in the input for ${count(unread, "object")} with a valuesHash`;
  return unread > 0 ? [{ what: "secrets", cause: "omitted", reason, essential: true }] : [];
}
