// A rendering is only a guess. The IDs that Fleet has staged for a live Bundle show whether ours is right.

import type { SecretData } from "#analysis/values-provider.ts";
import { idOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { bundleErrorOf, isObserved } from "#systems/fleet/api/conditions.ts";
import { splitId } from "#systems/fleet/api/names.ts";
import type { Bundle, BundleDeployment, Options } from "#systems/fleet/api/shapes.ts";
import { listersOf } from "#systems/fleet/facts/listers.ts";
import { rolloutLimits } from "#systems/fleet/model/partitions.ts";
import { type Staged, Stager } from "#systems/fleet/model/staging.ts";
import { loadValues } from "#systems/fleet/model/stored-values.ts";
import { type MemberCluster, type Targeting, targetingOf } from "#systems/fleet/model/targeting.ts";
import { BUNDLE_DEPLOYMENTS, VALUES_SECRETS } from "#systems/fleet/sources/management.ts";

export const NOT_REPRODUCED =
  "fleetdoctor's rendering does not reproduce the ID that Fleet gave its deployment";

/** A Policy or a GitRepoRestriction adds these to every deployment, which is where we read them from. */
const IMPOSED_OPTIONS: string[] = ["allowedTargetNamespaceSelector", "createNamespace"];

export type Reproduction = {
  deployment?: BundleDeployment;
  /** Absent where the Bundle's values are not at hand, or the cluster is no target. */
  staged?: Staged;
  /** Fleet has staged this Bundle for the cluster, and came to another result. */
  isRefuted: boolean;
};

export function hasHash(staged: Staged | undefined, id: string | undefined): boolean {
  return staged?.state === "rendered" && id !== undefined && staged.hashes.includes(splitId(id).optionsHash);
}

const indexes: WeakMap<MemberCluster[], Map<string, MemberCluster>> = new WeakMap();

export class LiveBundle {
  readonly deployments: BundleDeployment[];
  readonly imposed: Options;
  /** With its values inline. Undefined where they are not at hand. */
  readonly loaded: Bundle | undefined;
  private readonly stager: Stager | undefined;
  private readonly byNamespace: Map<string | undefined, BundleDeployment>;
  private readonly isTarget: Targeting;
  private readonly members: Map<string, MemberCluster>;
  private readonly wasStaged: (member: MemberCluster) => boolean;

  /** `known` may be the data of its values Secret, from elsewhere. */
  constructor(
    store: Store,
    readonly bundle: Bundle,
    members: MemberCluster[],
    known?: SecretData,
  ) {
    this.deployments = store.group(BUNDLE_DEPLOYMENTS, idOf(bundle.metadata));
    this.byNamespace = new Map(this.deployments.map((one) => [one.metadata.namespace, one]));
    const { stagedOptions = {} } = this.deployments.find(({ spec }) => spec.stagedDeploymentID)?.spec ?? {};
    const imposed = IMPOSED_OPTIONS.filter((field) => field in stagedOptions && !(field in bundle.spec));
    this.imposed = Object.fromEntries(imposed.map((field) => [field, stagedOptions[field]]));
    this.loaded = loadValues(bundle, known, store.get(VALUES_SECRETS, bundle.metadata)?.data);
    this.stager = this.loaded && new Stager(listersOf(store), this.loaded, this.imposed);
    this.members = indexes.getOrInsertComputed(members, () => new Map(members.map((one) => [one.id, one])));
    this.isTarget = targetingOf(listersOf(store), bundle);
    this.wasStaged = stagedClusters(store, bundle, members);
  }

  deploymentOn({ cluster }: MemberCluster): BundleDeployment | undefined {
    return cluster.status.namespace ? this.byNamespace.get(cluster.status.namespace) : undefined;
  }

  /** For the cluster as it is now, whatever the commit makes of it. */
  reproduce({ id: cluster }: MemberCluster): Reproduction {
    const member = this.members.get(cluster);
    if (!member) return { isRefuted: false };
    const deployment = this.deploymentOn(member);
    const staged = this.isTarget(member) ? this.stager?.stage(member) : undefined;
    const id = deployment?.spec.stagedDeploymentID;
    const isComparable = Boolean(id) && staged !== undefined && staged.state !== "cannot-tell";
    return { deployment, staged, isRefuted: isComparable && this.wasStaged(member) && !hasHash(staged, id) };
  }
}

/** Whether Fleet has got through a pass over this generation. */
export function isReconciled(bundle: Bundle): boolean {
  return isObserved(bundle) && !bundleErrorOf(bundle.status.conditions);
}

/** A pass stages nothing for a cluster in no partition, or in one behind a partition that holds. */
function stagedClusters(
  store: Store,
  bundle: Bundle,
  members: MemberCluster[],
): (member: MemberCluster) => boolean {
  if (!isReconciled(bundle)) return () => false;
  const limits = rolloutLimits(listersOf(store), bundle, members);
  const reached = new Set(limits?.partitions.slice(0, limits.reached).flatMap(({ clusters }) => clusters));
  return ({ id }) => !limits || reached.has(id);
}
