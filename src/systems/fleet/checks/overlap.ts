import { CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { groupOf } from "#kube/objects.ts";
import { addressOf } from "#store/source.ts";
import { someOf } from "#support/words.ts";
import { describeResource } from "../api/names.ts";
import type { DeployedResource } from "../api/shapes.ts";
import type { DeploymentFacts, FleetFacts } from "../facts/types.ts";
import { BUNDLE_DEPLOYMENTS } from "../sources/management.ts";

type Claim = { object: string; deployment: DeploymentFacts; group?: string; wasRefused: boolean };
type Conflict = { objects: Set<string>; others: Set<DeploymentFacts>; wasRefused: boolean };

/** Deployments share their lists of resources, so each list is described once. */
const described: WeakMap<DeployedResource[], Omit<Claim, "deployment">[]> = new WeakMap();
const NONE: DeployedResource[] = [];

export function checkOverlaps({ groups }: FleetFacts): Finding[] {
  if (groups.length < 2) return [];
  const staying = groups.flatMap(({ bundle, deployments }) => (bundle?.deletingSince ? [] : deployments));
  const byCluster = Map.groupBy(
    staying.filter(({ deletingSince }) => !deletingSince),
    ({ ref }) => ref.namespace,
  );
  return [...byCluster.values()].flatMap((deployments) =>
    [...conflictsAmong(deployments)].map(overlapFinding),
  );
}

function conflictsAmong(deployments: DeploymentFacts[]): Map<DeploymentFacts, Conflict> {
  const conflicts = new Map<DeploymentFacts, Conflict>();
  for (const [object, claims] of contestedAmong(deployments)) {
    for (const { deployment, group } of claims) {
      // Helm's refusal names no API group, so it counts against the object of any.
      const others = claims.filter(
        (other) => other.deployment !== deployment && (other.group ?? group) === (group ?? other.group),
      );
      if (others.length === 0) continue;
      const conflict = conflicts.get(deployment) ?? {
        objects: new Set(),
        others: new Set(),
        wasRefused: false,
      };
      conflict.objects.add(object);
      for (const other of others) conflict.others.add(other.deployment);
      conflict.wasRefused ||= claims.some((claim) => claim.wasRefused);
      conflicts.set(deployment, conflict);
    }
  }
  return conflicts;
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

function overlapFinding([deployment, conflict]: [DeploymentFacts, Conflict]): Finding {
  const involved = [deployment, ...conflict.others];
  const names = involved.map(({ ref }) => ref.name).sort();
  const objects = [...conflict.objects].sort();
  return {
    code: "resource-overlap",
    severity: "warning",
    object: deployment.ref,
    about: { kind: "Bundles", name: someOf(names) },
    message: `More than one Bundle claims ${someOf(objects)} on the same cluster.`,
    impact: conflict.wasRefused
      ? "Helm refuses to install the later one."
      : "All looks green, but they overwrite each other, and removing either Bundle deletes the object.",
    evidence: {
      cluster: deployment.cluster,
      objects,
      sharedWith: [...conflict.others].map(({ ref }) => ref.name).sort(),
    },
    next: [
      {
        note: "Pick one owner. Annotate the object with helm.sh/resource-policy=keep before you take it out of the other, or Helm deletes it.",
      },
    ],
    key: CLUSTER_KEY,
    inputs: involved.map(({ ref }) => addressOf(BUNDLE_DEPLOYMENTS, ref)),
    fingerprint: objects.join(),
  };
}
