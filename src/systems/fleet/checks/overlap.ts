import { CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { describeRef, groupOf, refOf } from "#kube/objects.ts";
import { addressOf } from "#store/source.ts";
import { someOf } from "#support/words.ts";
import type { DeploymentFacts, FleetFacts } from "../facts/types.ts";
import type { DeployedResource } from "../objects.ts";
import { BUNDLE_DEPLOYMENTS } from "../read/sources.ts";

type Claim = { object: string; deployment: DeploymentFacts; group?: string; wasRefused: boolean };
type Dispute = { objects: Set<string>; rivals: Set<DeploymentFacts>; wasRefused: boolean };

/** Deployments share their lists of resources, so each list is described once. */
const described: WeakMap<DeployedResource[], Omit<Claim, "deployment">[]> = new WeakMap();
const NONE: DeployedResource[] = [];

export function describeResource({ kind = "", namespace, name = "" }: DeployedResource): string {
  return describeRef(refOf(kind, { namespace, name }));
}

export function checkOverlaps({ groups }: FleetFacts): Finding[] {
  if (groups.length < 2) return [];
  const staying = groups.flatMap(({ bundle, deployments }) => (bundle?.deletingSince ? [] : deployments));
  const byCluster = Map.groupBy(
    staying.filter(({ deletingSince }) => !deletingSince),
    ({ ref }) => ref.namespace,
  );
  return [...byCluster.values()].flatMap((deployments) =>
    [...disputesAmong(deployments)].map(overlapFinding),
  );
}

function disputesAmong(deployments: DeploymentFacts[]): Map<DeploymentFacts, Dispute> {
  const disputes = new Map<DeploymentFacts, Dispute>();
  for (const [object, claims] of contestedAmong(deployments)) {
    for (const { deployment, group } of claims) {
      // Helm's refusal names no API group, so it counts against the object of any.
      const rivals = claims.filter(
        (other) => other.deployment !== deployment && (other.group ?? group) === (group ?? other.group),
      );
      if (rivals.length === 0) continue;
      const dispute = disputes.get(deployment) ?? {
        objects: new Set(),
        rivals: new Set(),
        wasRefused: false,
      };
      dispute.objects.add(object);
      for (const rival of rivals) dispute.rivals.add(rival.deployment);
      dispute.wasRefused ||= claims.some((claim) => claim.wasRefused);
      disputes.set(deployment, dispute);
    }
  }
  return disputes;
}

/** The claims on each object that more than one claim names. */
function contestedAmong(deployments: DeploymentFacts[]): Map<string, Claim[]> {
  const seen = new Set<string>();
  const contested = new Map<string, Claim[]>();
  for (const deployment of deployments) {
    for (const { object } of claimsOf(deployment)) {
      if (seen.has(object)) contested.set(object, []);
      seen.add(object);
    }
  }
  for (const deployment of contested.size > 0 ? deployments : []) {
    for (const claim of claimsOf(deployment)) contested.get(claim.object)?.push({ ...claim, deployment });
  }
  return contested;
}

function claimsOf({ resources = NONE, error }: DeploymentFacts): Omit<Claim, "deployment">[] {
  const installed = described.getOrInsertComputed(resources, claimsOnInstalled);
  return error?.claimed
    ? [...installed, { object: describeResource(error.claimed), wasRefused: true }]
    : installed;
}

function claimsOnInstalled(resources: DeployedResource[]): Omit<Claim, "deployment">[] {
  return resources.map((resource) => ({
    object: describeResource(resource),
    group: groupOf(resource.apiVersion ?? ""),
    wasRefused: false,
  }));
}

function overlapFinding([deployment, dispute]: [DeploymentFacts, Dispute]): Finding {
  const parties = [deployment, ...dispute.rivals];
  const names = parties.map(({ ref }) => ref.name).sort();
  const objects = [...dispute.objects].sort();
  return {
    code: "resource-overlap",
    severity: "warning",
    object: deployment.ref,
    about: { kind: "Bundles", name: someOf(names) },
    message: `More than one Bundle claims ${someOf(objects)} on the same cluster.`,
    impact: dispute.wasRefused
      ? "Helm refuses to install the later one."
      : "All looks green, but they overwrite each other, and removing either Bundle deletes the object.",
    evidence: {
      cluster: deployment.cluster,
      objects,
      sharedWith: [...dispute.rivals].map(({ ref }) => ref.name).sort(),
    },
    next: [
      {
        note: "Pick one owner. Annotate the object with helm.sh/resource-policy=keep before you take it out of the other, or Helm deletes it.",
      },
    ],
    key: CLUSTER_KEY,
    inputs: parties.map(({ ref }) => addressOf(BUNDLE_DEPLOYMENTS, ref)),
    fingerprint: objects.join(),
  };
}
