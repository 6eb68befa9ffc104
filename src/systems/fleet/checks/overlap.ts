import { CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { parseId } from "#kube/objects.ts";
import { addressOf } from "#store/source.ts";
import { someOf } from "#support/words.ts";
import type { DeploymentFacts, FleetFacts } from "../facts/types.ts";
import type { Claim, SharedObject } from "../model/overlaps.ts";
import { claimOn, claimsOnInstalled, overlapsAmong } from "../model/overlaps.ts";
import { BUNDLE_DEPLOYMENTS } from "../sources/management.ts";
import { resourceStep } from "./cures/downstream.ts";

export function checkOverlaps({ groups }: FleetFacts): Finding[] {
  if (groups.length < 2) return [];
  const staying = groups.flatMap(({ bundle, deployments }) => (bundle?.deletingSince ? [] : deployments));
  const byCluster = Map.groupBy(
    staying.filter(({ deletingSince }) => !deletingSince),
    ({ ref }) => ref.namespace,
  );
  return [...byCluster.values()].flatMap((deployments) =>
    [...overlapsAmong(deployments, claimsOf)].map(overlapFinding),
  );
}

function claimsOf({ resources, error }: DeploymentFacts): (Claim & { wasRefused?: boolean })[] {
  const installed = claimsOnInstalled(resources);
  return error?.claimed ? [...installed, { ...claimOn(error.claimed), wasRefused: true }] : installed;
}

function overlapFinding([deployment, shared]: [
  DeploymentFacts,
  SharedObject<DeploymentFacts, Claim & { wasRefused?: boolean }>[],
]): Finding {
  const others = [...new Set(shared.map(({ other }) => other))];
  const involved = [deployment, ...others];
  const names = involved.map(({ ref }) => ref.name).sort();
  const objects = [...new Set(shared.map(({ claim }) => claim.object))].sort();
  return {
    code: "resource-overlap",
    severity: "warning",
    object: deployment.ref,
    about: { kind: "Bundles", name: someOf(names) },
    message: `More than one Bundle claims ${someOf(objects)} on the same cluster.`,
    impact: shared.some(({ claim, otherClaim }) => claim.wasRefused || otherClaim.wasRefused)
      ? "Helm refuses to install the later one."
      : "All looks green, but they overwrite each other, and removing either Bundle deletes the object.",
    evidence: {
      cluster: deployment.cluster,
      objects,
      sharedWith: others.map(({ ref }) => ref.name).sort(),
    },
    next: [
      ...objects.slice(0, 3).flatMap((object, index) => {
        const [kind, id = ""] = object.split(" ");
        const note = index === 0 ? "Pick one owner. First keep Helm from deleting the object:" : undefined;
        return resourceStep(deployment, { kind, ...parseId(id) }, note, [
          "annotate",
          "helm.sh/resource-policy=keep",
        ]);
      }),
      {
        note: "Then take it out of the other Bundle, and commit that. If the release that is left does not own it, set helm.takeOwnership there.",
      },
    ],
    key: CLUSTER_KEY,
    inputs: involved.map(({ ref }) => addressOf(BUNDLE_DEPLOYMENTS, ref)),
    fingerprint: objects.join(),
  };
}
