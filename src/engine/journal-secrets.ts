import { ignoring } from "#kube/errors.ts";
import { JournalSecrets } from "#repair/journal/secrets.ts";
import type { System } from "#systems/system.ts";
import type { ConnectedCluster } from "./cluster.ts";
import { namespacesUnder } from "./workspace.ts";

/** Undefined for a user who may not list Secrets there. Without a namespace, it looks everywhere. */
export async function readJournalSecrets(
  cluster: ConnectedCluster,
  systems: System[],
  namespace: string | undefined,
): Promise<JournalSecrets | undefined> {
  const writable = systems.flatMap(({ repairer, loader }) => [
    ...loader.markers,
    ...(repairer?.actions ?? []).flatMap(({ rights }) => rights.map(({ resource }) => resource)),
  ]);
  const under = namespace ? await namespacesUnder(cluster, systems, namespace).catch(ignoring(403)) : [];
  return JournalSecrets.read(cluster.client, [namespace, ...(under ?? [])], writable).catch(ignoring(403));
}
