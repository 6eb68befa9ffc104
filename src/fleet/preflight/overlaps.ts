// Objects that an incoming Bundle shares with another, and whether Fleet will notice.
import { idOf } from "#kube/objects.ts";
import type { Bundle, BundleDeployment, Options } from "#systems/fleet/api/shapes.ts";
import { type Declared, type Identity, TEMPLATED } from "./resources.ts";

/** The commonest kinds without a namespace. For others, an installed object's own record tells. */
const CLUSTER_WIDE =
  /^(Namespace|CustomResourceDefinition|Cluster[A-Z]\w*|\w+Class|PersistentVolume|APIService|\w+WebhookConfiguration|ValidatingAdmissionPolicy\w*)$/;

/** A Bundle, live or incoming, with what it installs and where. */
export type BundleInstall = {
  bundle: Bundle;
  declared: Declared[];
  clusters: Set<string>;
  deployments: BundleDeployment[];
};

export type Overlap = Identity & {
  /** `namespace/name` of the other Bundle. */
  bundle: string;
  clusters: string[];
  /** Why Fleet will not fill in `overwrites` for it. */
  reason: "other-file" | "encoded" | "not-first-document" | "old-fleet" | "other-bundle";
};

export const idOfObject = ({ kind, namespace = "", name }: Partial<Identity>): string =>
  `${kind} ${namespace}/${name}`;

/** pruneBundlesNotFoundInRepo in internal/cmd/cli/apply. */
export function overwritesOf(incoming: BundleInstall, deleted: BundleInstall[]): Identity[] {
  const compared = (install: BundleInstall): Declared[] =>
    install.declared.filter(({ isFirst, isEncoded }) => isFirst && !isEncoded);
  const leaving = new Set(deleted.flatMap(compared).map((object) => `${object.file} ${idOfObject(object)}`));
  return compared(incoming)
    .filter((object) => leaving.has(`${object.file} ${idOfObject(object)}`))
    .map(({ kind, name, namespace }) => ({ kind, name, namespace }));
}

/** `covered` are the `overwrites` that Fleet will fill in; they only help against a Bundle that it deletes. */
export function unnoticedOverlaps(
  incoming: BundleInstall,
  other: BundleInstall,
  isDeleted: boolean,
  covered: Identity[],
): Overlap[] {
  const clusters = [...incoming.clusters].filter((cluster) => other.clusters.has(cluster)).sort();
  if (clusters.length === 0) return [];
  const theirs = installedBy(other);
  const recorded = new Set(other.deployments.flatMap(({ status }) => status.resources ?? []).map(idOfObject));
  const noticed = new Set(isDeleted ? covered.map(idOfObject) : []);
  return [...installedBy(incoming)].flatMap(([id, object]): Overlap[] => {
    const counterpart = theirs.get(id);
    const isShared =
      counterpart || recorded.has(id) || recorded.has(idOfObject({ ...object, namespace: undefined }));
    if (!isShared || noticed.has(idOfObject(object))) return [];
    const { kind, name, namespace } = placed(object, incoming.bundle.spec);
    const reason = isDeleted ? whyUnnoticed(object, counterpart) : "other-bundle";
    return [{ kind, name, namespace, bundle: idOf(other.bundle.metadata), clusters, reason }];
  });
}

const installed: WeakMap<BundleInstall, Map<string, Declared>> = new WeakMap();

function installedBy(install: BundleInstall): Map<string, Declared> {
  return installed.getOrInsertComputed(install, () => byPlace(install.declared, install.bundle.spec));
}

/** By where each object will really be. One with a templated name cannot be compared. */
export function byPlace(declared: Declared[], options: Options): Map<string, Declared> {
  const certain = declared.filter(
    ({ isInstalled, name }) => isInstalled && name && !name.includes(TEMPLATED),
  );
  return new Map(certain.map((object) => [idOfObject(placed(object, options)), object]));
}

function placed(object: Declared, options: Options): Identity {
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
