// Tells the dumps of several clusters apart. Two clusters give their objects the same names, but never the same UIDs.

import { idOf, type KubeObject, typeOf } from "#kube/objects.ts";

/** One file, or one List in a file. */
export type Dump = { path: string; objects: KubeObject[]; takenAt?: number };
export type ClusterDumps = { name: string; dumps: Dump[] };

/** Controllers replace these all the time, so a new UID says nothing about the cluster. */
const OFTEN_REPLACED: Set<string | undefined> = new Set(["Job", "Pod", "Event", "Secret", "ConfigMap"]);

/** Returns one entry for each cluster, named for the files or folders that hold it. The dumps keep their order. */
export function byCluster(dumps: Dump[]): ClusterDumps[] {
  const order = new Map(dumps.map((dump, index) => [dump, index]));
  const parts = splitByPath(dumps, 0, order);
  return (parts.length > 1 ? joinByUid(parts) : parts).map(({ name, dumps: own }) => ({
    name,
    dumps: own.toSorted((a, b) => (order.get(a) ?? 0) - (order.get(b) ?? 0)),
  }));
}

/** Goes down the folders until no part mixes clusters, so that the files of one archive or folder stay together. */
function splitByPath(dumps: Dump[], depth: number, order: Map<Dump, number>): ClusterDumps[] {
  const nameOf = (dump: Dump, segments: number): string => {
    const path = dump.path.split("/");
    const name = path.slice(0, segments).join("/");
    return segments > path.length ? `${name} (list ${(order.get(dump) ?? 0) + 1})` : name;
  };
  if (!mixesClusters(dumps)) return [{ name: dumps[0] ? nameOf(dumps[0], depth) : "", dumps }];
  const deeper = Map.groupBy(dumps, (dump) => nameOf(dump, depth + 1));
  return [...deeper.values()].flatMap((some) => splitByPath(some, depth + 1, order));
}

/** True if two dumps name the same objects, and agree on the UID of none. */
function mixesClusters(dumps: Dump[]): boolean {
  if (dumps.length < 2) return false;
  const known = new Map<string, { dump: Dump; uid?: string }>();
  for (const dump of dumps) {
    const [agreeing, differing] = [new Set<Dump>([dump]), new Set<Dump>()];
    for (const object of dump.objects.filter(({ metadata }) => metadata.uid)) {
      const { uid } = object.metadata;
      const key = `${typeOf(object)} ${idOf(object.metadata)}`;
      const earlier = known.get(key);
      known.set(key, { dump, uid });
      const isTelling = earlier && (earlier.uid === uid || !OFTEN_REPLACED.has(object.kind));
      if (isTelling) (earlier.uid === uid ? agreeing : differing).add(earlier.dump);
    }
    if (!differing.isSubsetOf(agreeing)) return true;
  }
  return false;
}

/** Parts that share an object, or where one holds the owner of another's object, are of one cluster. */
function joinByUid(parts: ClusterDumps[]): ClusterDumps[] {
  const joinedTo = new Map<ClusterDumps, ClusterDumps>();
  const rootOf = (part: ClusterDumps): ClusterDumps => {
    const other = joinedTo.get(part);
    return other ? rootOf(other) : part;
  };
  const holders = new Map<string, ClusterDumps>();
  for (const part of parts)
    for (const uid of part.dumps.flatMap(({ objects }) => objects.flatMap(uidsIn))) {
      const [first, own] = [rootOf(holders.getOrInsert(uid, part)), rootOf(part)];
      if (first !== own) joinedTo.set(own, first);
    }
  return [...Map.groupBy(parts, rootOf).values()].map((joined) => ({
    name: joined.length > 1 ? `${joined[0]?.name} and ${joined.length - 1} more` : (joined[0]?.name ?? ""),
    dumps: joined.flatMap(({ dumps }) => dumps),
  }));
}

function uidsIn({ metadata }: KubeObject): string[] {
  return [metadata, ...(metadata.ownerReferences ?? [])].flatMap(({ uid }) => uid || []);
}
