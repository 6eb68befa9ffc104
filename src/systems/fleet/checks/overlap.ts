import { errorNamed } from "#analysis/errors/explain.ts";
import { CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { addressOf } from "#store/source.ts";
import { someOf } from "#support/words.ts";
import type { BundleGroup, DeploymentFacts, FleetFacts } from "../facts/types.ts";
import type { Claim, SharedObject } from "../model/overlaps.ts";
import { claimOn, claimsOnInstalled, overlapsAmong } from "../model/overlaps.ts";
import { BUNDLE_DEPLOYMENTS } from "../sources/management.ts";
import { handOverSteps } from "./cures/overlaps.ts";
import type { Owner } from "./cures/settings.ts";

export function checkOverlaps(facts: FleetFacts): Finding[] {
  const { groups } = facts;
  if (groups.length < 2) return [];
  const staying = groups.flatMap(({ bundle, deployments }) => (bundle?.deletingSince ? [] : deployments));
  const byCluster = Map.groupBy(
    staying.filter(({ deletingSince }) => !deletingSince),
    ({ ref }) => ref.namespace,
  );
  let groupOf: Map<DeploymentFacts, BundleGroup> | undefined;
  const ownerOf = (deployment: DeploymentFacts): Owner => {
    groupOf ??= new Map(groups.flatMap((group) => group.deployments.map((one) => [one, group])));
    return { facts, group: groupOf.get(deployment) as BundleGroup };
  };
  return [...byCluster.values()].flatMap((deployments) =>
    [...overlapsAmong(deployments, claimsOf)].map(([deployment, shared]) =>
      overlapFinding(deployment, shared, ownerOf),
    ),
  );
}

function claimsOf({ resources, error }: DeploymentFacts): (Claim & { wasRefused?: boolean })[] {
  const installed = claimsOnInstalled(resources);
  const { kind, namespace, name } = errorNamed(error, "not-owned")?.parts ?? {};
  return kind ? [...installed, { ...claimOn({ kind, namespace, name }), wasRefused: true }] : installed;
}

function overlapFinding(
  deployment: DeploymentFacts,
  shared: SharedObject<DeploymentFacts, Claim & { wasRefused?: boolean }>[],
  ownerOf: (deployment: DeploymentFacts) => Owner,
): Finding {
  const others = [...new Set(shared.map(({ other }) => other))];
  const involved = [deployment, ...others];
  const names = involved.map(({ ref }) => ref.name).sort();
  const objects = [...new Set(shared.map(({ claim }) => claim.object))].sort();
  // The one that Helm has refused is the newcomer. Otherwise the names decide, so that both findings say the same.
  const isRefused = (one: DeploymentFacts): number =>
    Number(errorNamed(one.error, "not-owned") !== undefined);
  const inOrder = involved.toSorted(
    (a, b) => isRefused(a) - isRefused(b) || a.ref.name.localeCompare(b.ref.name, "en"),
  );
  const taker = inOrder.pop() as DeploymentFacts;
  return {
    code: "resource-overlap",
    severity: "warning",
    object: deployment.ref,
    about: { kind: "Bundles", name: someOf(names) },
    message: `More than one Bundle claims ${someOf(objects)} on the same cluster.`,
    impact: shared.some(({ claim, otherClaim }) => claim.wasRefused || otherClaim.wasRefused)
      ? "Helm refuses to install the Bundle that came later."
      : "Fleet shows no error, but the Bundles overwrite each other, and removing either Bundle deletes the object.",
    evidence: {
      cluster: deployment.cluster,
      objects,
      sharedWith: others.map(({ ref }) => ref.name).sort(),
    },
    next: handOverSteps(inOrder.map(ownerOf), ownerOf(taker)),
    key: CLUSTER_KEY,
    inputs: involved.map(({ ref }) => addressOf(BUNDLE_DEPLOYMENTS, ref)),
    fingerprint: objects.join(),
  };
}
