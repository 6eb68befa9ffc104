// Objects that an incoming Bundle shares with another, and whether Fleet will notice.

import { idOf } from "#kube/objects.ts";
import { distinctBy } from "#support/collections.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import type { Bundle, BundleDeployment, Options } from "#systems/fleet/api/shapes.ts";
import type { Claim } from "#systems/fleet/model/overlaps.ts";
import { claimOn, claimsOnInstalled, overlapsAmong } from "#systems/fleet/model/overlaps.ts";
import type { Installed } from "./objects/types.ts";
import { type Declared, declaredIn, type Identity, TEMPLATED } from "./resources.ts";
import type { Overlap } from "./types.ts";

/** The commonest kinds without a namespace. For others, an installed object's own record tells. */
export const CLUSTER_WIDE: RegExp =
  /^(Namespace|CustomResourceDefinition|Cluster[A-Z]\w*|\w+Class|PersistentVolume|APIService|\w+WebhookConfiguration|ValidatingAdmissionPolicy\w*)$/;

/** A Bundle, live or incoming, with what it installs and where. */
export type BundleInstall = {
  bundle: Bundle;
  /** Where it was rendered, these take the place of the objects that its files seem to declare. */
  rendered?: Declared[];
  clusters: Set<string>;
  deployments: BundleDeployment[];
};

export const declaredBy = ({ bundle, rendered }: BundleInstall): Declared[] => rendered ?? declaredIn(bundle);

export const idOfObject = ({ kind, namespace = "", name }: Partial<Identity>): string =>
  `${kind} ${namespace}/${name}`;

/** pruneBundlesNotFoundInRepo in internal/cmd/cli/apply. */
export function overwritesOf(incoming: BundleInstall, deleted: BundleInstall[]): Identity[] {
  const compared = (install: BundleInstall): Declared[] =>
    declaredBy(install).filter(({ isFirst, isEncoded }) => isFirst && !isEncoded);
  if (deleted.length === 0) return [];
  const leaving = new Set(deleted.flatMap(compared).map((object) => `${object.file} ${idOfObject(object)}`));
  return compared(incoming)
    .filter((object) => leaving.has(`${object.file} ${idOfObject(object)}`))
    .map(({ kind, name, namespace }) => ({ kind, name, namespace }));
}

/** Gives the other installs that claim any of one's objects, so that no pair without one is looked at. */
export function rivalsAmong(installs: BundleInstall[]): (install: BundleInstall) => BundleInstall[] {
  const byObject = new Map<string, Set<BundleInstall>>();
  for (const install of installs)
    for (const { object } of claimsOf(install).filter(({ isGuess }) => !isGuess))
      byObject.getOrInsert(object, new Set()).add(install);
  return (install) =>
    [...new Set(claimsOf(install).flatMap(({ object }) => [...(byObject.get(object) ?? [])]))].filter(
      (other) => other !== install,
    );
}

/** A Bundle with the objects that were rendered for it, in the place of those that its files seem to declare. */
export function withRendered(install: BundleInstall, installed: Installed[]): BundleInstall {
  const ofFiles = byPlace(declaredBy(install), install.bundle.spec);
  const rendered = new Map<string, Required<Pick<Declared, "clusters">> & Declared>();
  for (const { clusters, objects } of installed)
    for (const { identity, manifest } of objects.values()) {
      const asFile = ofFiles.get(idOfObject(identity)) ?? {
        ...identity,
        file: "",
        isFirst: false,
        isEncoded: false,
        isInstalled: true,
      };
      const one = rendered.getOrInsert(idOfObject(identity), {
        ...asFile,
        apiVersion: manifest.apiVersion,
        clusters: new Set(),
      });
      for (const cluster of clusters) one.clusters.add(cluster);
    }
  return installed.length > 0 ? { ...install, rendered: [...rendered.values()] } : install;
}

/** The clusters on which a live Bundle has the object already. */
export function clustersWith(install: BundleInstall | undefined, object: Identity): Set<string> {
  const name = describeResource(object);
  const hasIt = install && claimsOf(install).some((claim) => claim.object === name && !claim.isGuess);
  return hasIt ? install.clusters : new Set();
}

/** `covered` are the `overwrites` that Fleet will fill in; they only help against a Bundle that it deletes. */
export function unnoticedOverlaps(
  incoming: BundleInstall,
  other: BundleInstall,
  isDeleted: boolean,
  covered: Identity[],
): Overlap[] {
  const both = [...incoming.clusters].filter((cluster) => other.clusters.has(cluster)).sort();
  const noticed = new Set(isDeleted ? covered.map(idOfObject) : []);
  const shared = (overlapsAmong([incoming, other], claimsOf).get(incoming) ?? []).filter(
    ({ claim, otherClaim }) => !otherClaim.isGuess && !(claim.isGuess && otherClaim.declared),
  );
  // The other's own file, where it has one, comes last and so wins.
  return distinctBy(shared, ({ claim }) => idOfObject(claim.declared ?? {})).flatMap(
    ({ claim, otherClaim }): Overlap[] => {
      const object = claim.declared as Declared;
      const clusters = both.filter((id) =>
        [object, otherClaim.declared].every((one) => one?.clusters?.has(id) ?? true),
      );
      if (noticed.has(idOfObject(object)) || clusters.length === 0) return [];
      const { kind, name, namespace } = placed(object, incoming.bundle.spec);
      const reason = isDeleted ? whyUnnoticed(object, otherClaim.declared) : "other-bundle";
      return [{ kind, name, namespace, bundle: idOf(other.bundle.metadata), clusters, reason }];
    },
  );
}

/** `isGuess` stands for the object without its namespace. */
type FileClaim = Claim & { declared?: Declared; isGuess?: boolean };

const claims: WeakMap<BundleInstall, FileClaim[]> = new WeakMap();

/** What its agents have installed, and what its files declare. */
function claimsOf(install: BundleInstall): FileClaim[] {
  return claims.getOrInsertComputed(install, ({ bundle, deployments }) => {
    const lists = new Set(deployments.map(({ status }) => status.resources));
    const ofFiles = [...byPlace(declaredBy(install), bundle.spec).values()].flatMap((one) => [
      { ...claimOn(placed(one, bundle.spec)), declared: one },
      // Its kind may have no namespace. Only an installed object's record would show that.
      { ...claimOn({ ...one, namespace: undefined }), declared: one, isGuess: true },
    ]);
    return [...[...lists].flatMap(claimsOnInstalled), ...ofFiles];
  });
}

/** By where each object will really be. One with a templated name cannot be compared. */
export function byPlace(declared: Declared[], options: Options): Map<string, Declared> {
  const certain = declared.filter(
    ({ isInstalled, name }) => isInstalled && name && !name.includes(TEMPLATED),
  );
  return new Map(certain.map((object) => [idOfObject(placed(object, options)), object]));
}

export function placed(object: Identity, options: Options): Identity {
  if (CLUSTER_WIDE.test(object.kind)) return { ...object, namespace: undefined };
  // A templated namespace is nearly always the release's own.
  const own = object.namespace?.includes(TEMPLATED) ? undefined : object.namespace;
  return { ...object, namespace: own ?? releaseNamespaceOf(options) };
}

export function releaseNamespaceOf({ namespace, defaultNamespace }: Options): string {
  return namespace || defaultNamespace || "default";
}

function whyUnnoticed(ours: Declared, theirs: Declared | undefined): Overlap["reason"] {
  if (ours.file !== theirs?.file || ours.namespace !== theirs.namespace) return "other-file";
  if (ours.isEncoded || theirs.isEncoded) return "encoded";
  return ours.isFirst && theirs.isFirst ? "old-fleet" : "not-first-document";
}
