// Which deployments of one cluster claim the same object.
import { groupOf } from "#kube/objects.ts";
import { describeResource } from "../api/names.ts";
import type { DeployedResource } from "../api/shapes.ts";

/** `group` is absent where it is not known, as in Helm's refusal. The claim then counts against any group. */
export type Claim = { object: string; group?: string };

/** One object that a deployment shares with another. */
export type SharedObject<Owner, Own extends Claim> = { claim: Own; other: Owner; otherClaim: Own };

export function claimOn(resource: DeployedResource): Claim {
  const { apiVersion } = resource;
  return {
    object: describeResource(resource),
    group: apiVersion === undefined ? undefined : groupOf(apiVersion),
  };
}

const NONE: DeployedResource[] = [];
/** Deployments share their lists of resources, so each list is converted once. */
const installed: WeakMap<DeployedResource[], Claim[]> = new WeakMap();

export function claimsOnInstalled(resources: DeployedResource[] = NONE): Claim[] {
  return installed.getOrInsertComputed(resources, () => resources.map(claimOn));
}

export function overlapsAmong<Owner, Own extends Claim>(
  owners: Owner[],
  claimsOf: (owner: Owner) => Own[],
): Map<Owner, SharedObject<Owner, Own>[]> {
  const overlaps = new Map<Owner, SharedObject<Owner, Own>[]>();
  for (const claims of contested(owners, claimsOf))
    for (const [owner, claim] of claims) {
      const rivals = claims.filter(
        ([other, { group = claim.group }]) => other !== owner && group === (claim.group ?? group),
      );
      for (const [other, otherClaim] of rivals)
        overlaps.getOrInsert(owner, []).push({ claim, other, otherClaim });
    }
  return overlaps;
}

/** The claims on each object that is named more than once. Nearly always there is none, so the first pass is lean. */
function contested<Owner, Own extends Claim>(
  owners: Owner[],
  claimsOf: (owner: Owner) => Own[],
): Iterable<[Owner, Own][]> {
  const seen = new Set<string>();
  const byObject = new Map<string, [Owner, Own][]>();
  for (const owner of owners)
    for (const { object } of claimsOf(owner)) {
      if (seen.has(object)) byObject.set(object, []);
      seen.add(object);
    }
  for (const owner of byObject.size > 0 ? owners : [])
    for (const claim of claimsOf(owner)) byObject.get(claim.object)?.push([owner, claim]);
  return byObject.values();
}
