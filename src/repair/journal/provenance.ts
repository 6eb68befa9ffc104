// Whether a journaled run was made on this cluster. The server's address does not tell.
import type { KubeClient } from "#kube/client.ts";
import { ignoring } from "#kube/errors.ts";
import type { ClusterIdentity } from "#kube/identity.ts";
import { idOf, type KubeObject, type Name, type Resource, resourceOf } from "#kube/objects.ts";
import type { Change } from "./change.ts";
import type { Entry, Run } from "./format.ts";

/** Enough for a run of which some objects have been replaced, and cheap for one of another cluster. */
const MAX_OBJECTS_COMPARED = 32;

type RecordedObject = Name & { resource: Resource; uid: string };

/** Undefined where the run or this user lacks the cluster's UID, so that only the objects' UIDs can tell. */
export function isOfCluster(run: Run, cluster: ClusterIdentity): boolean | undefined {
  if (run.clusterUid && cluster.clusterUid) return run.clusterUid === cluster.clusterUid;
  return run.server === cluster.server ? undefined : false;
}

/** The objects whose UIDs an entry has recorded: those that it changed, and the owners of those that it made. */
export function objectsIn({ changes }: Entry): RecordedObject[] {
  return changes.flatMap((change) => [
    ...(change.uid ? [{ ...change, uid: change.uid }] : []),
    ...ownersIn(change),
  ]);
}

function ownersIn({ namespace, before, after }: Change): RecordedObject[] {
  const owners = [before, after].flatMap(
    (state) => (state as Partial<KubeObject> | null)?.metadata?.ownerReferences ?? [],
  );
  return owners.map(({ apiVersion, kind, name, uid }) => ({
    resource: resourceOf(apiVersion, kind),
    namespace,
    name,
    uid,
  }));
}

export async function ranOn(client: KubeClient, cluster: ClusterIdentity, run: Run): Promise<boolean> {
  const known = isOfCluster(run, cluster);
  if (known !== undefined) return known;
  const objects = new Map(
    run.entries.flatMap(objectsIn).map((object) => [`${object.uid} ${idOf(object)}`, object]),
  );
  for (const { resource, uid, ...name } of objects.values().take(MAX_OBJECTS_COMPARED)) {
    const live = await client.get(resource, name, true).catch(ignoring(403, 404));
    if (live?.metadata.uid === uid) return true;
  }
  return false;
}
