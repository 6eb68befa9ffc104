import { ESTATE, type Finding } from "../../../doctor/finding.ts";
import { describeRef, groupOf, refOf } from "../../../kube/objects.ts";
import { addressOf } from "../../../snapshot/source.ts";
import { someOf } from "../../../support/words.ts";
import type { DeploymentFacts, FleetFacts } from "../facts.ts";
import type { DeployedResource } from "../objects.ts";
import { DEPLOYMENTS } from "../sources.ts";

type Claim = { deployment: DeploymentFacts; group?: string; wasRefused: boolean };
type Dispute = { objects: Set<string>; rivals: Set<DeploymentFacts>; wasRefused: boolean };

/** Deployments share their lists of resources, so each list is described once. */
const described: WeakMap<DeployedResource[], [string, string][]> = new WeakMap();

export function describeResource({ kind = "", namespace, name = "" }: DeployedResource): string {
  return describeRef(refOf(kind, { namespace, name }));
}

export function checkOverlaps({ families }: FleetFacts): Finding[] {
  if (families.length < 2) return [];
  const staying = families.flatMap(({ bundle, deployments }) => (bundle?.deletingSince ? [] : deployments));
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
  for (const [object, claims] of claimsOf(deployments)) {
    for (const { deployment, group } of claims.length > 1 ? claims : []) {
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

function claimsOf(deployments: DeploymentFacts[]): Map<string, Claim[]> {
  const claims = new Map<string, Claim[]>();
  const add = (object: string, claim: Claim): void => {
    if (!claims.get(object)?.push(claim)) claims.set(object, [claim]);
  };
  for (const deployment of deployments) {
    const { resources = [], error } = deployment;
    const objects =
      described.get(resources) ??
      resources.map((resource) => [describeResource(resource), groupOf(resource.apiVersion ?? "")]);
    described.set(resources, objects);
    for (const [object, group] of objects) add(object, { deployment, group, wasRefused: false });
    if (error?.claimed) add(describeResource(error.claimed), { deployment, wasRefused: true });
  }
  return claims;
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
    repair: null,
    next: [
      {
        note: "Pick one owner. Annotate the object with helm.sh/resource-policy=keep before you take it out of the other, or Helm deletes it.",
      },
    ],
    key: ESTATE,
    basis: parties.map(({ ref }) => addressOf(DEPLOYMENTS, ref)),
    signature: objects.join(),
  };
}
