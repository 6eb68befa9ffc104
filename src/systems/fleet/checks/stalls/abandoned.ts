// A BundleDeployment whose Bundle or Cluster is gone.

import { type ObjectRef, parseId, refOf } from "#kube/objects.ts";
import { addressOf } from "#store/source.ts";
import { BUNDLE, CLUSTER } from "../../api/resources.ts";
import type { DeploymentInGroup } from "../../facts/state.ts";
import { type FleetEvidence, mayBeFrozen } from "../../facts/state.ts";
import type { FleetFacts } from "../../facts/types.ts";
import { BUNDLE_DEPLOYMENTS, BUNDLES, CLUSTERS } from "../../sources/management.ts";
import { fleetTarget } from "../cures/settings.ts";
import { STALL_CAUSES } from "./causes.ts";
import type { Root, Stall } from "./root.ts";

export function abandonedStall(evidence: FleetEvidence, placed: DeploymentInGroup): Stall | undefined {
  const { ref, deletingSince, changedAt } = placed.deployment;
  const parent = lostParentOf(placed);
  if (!parent || deletingSince || !isShownGone(evidence.facts, parent)) return undefined;
  const note = `Create the ${parent.kind} again. Or delete the deployment yourself, which uninstalls its release, with the data in its volume claims:`;
  const root: Root = {
    object: ref,
    about: parent,
    cause: parent.kind === BUNDLE.kind ? STALL_CAUSES["bundle-gone"] : STALL_CAUSES["cluster-gone"],
    message: `The deployment's ${parent.kind} is gone, and Fleet has left the deployment behind.`,
    since: changedAt,
    next: [{ note, kubectl: ["delete", fleetTarget(ref)], canLoseData: true }],
    inputs: [
      addressOf(BUNDLE_DEPLOYMENTS, ref),
      addressOf(parent.kind === BUNDLE.kind ? BUNDLES : CLUSTERS, parent),
    ],
  };
  return { root, waiting: [] };
}

function lostParentOf({ deployment, group }: DeploymentInGroup): ObjectRef | undefined {
  if (group.state === "absent") return group.ref;
  // A frozen or dying Bundle keeps the deployments of lost clusters, and its own finding says so.
  if (deployment.clusterState !== "absent" || group.bundle?.deletingSince || mayBeFrozen(group))
    return undefined;
  return refOf(CLUSTER.kind, parseId(deployment.cluster ?? ""));
}

/** A dump shows that an object is gone only if it holds others of the kind from the same workspace. */
export function isShownGone(
  { isDump, groups, clusters }: FleetFacts,
  { kind, namespace }: ObjectRef,
): boolean {
  const peers = kind === BUNDLE.kind ? groups.filter(({ bundle }) => bundle) : clusters;
  return !isDump || peers.some(({ ref }) => ref.namespace === namespace);
}
