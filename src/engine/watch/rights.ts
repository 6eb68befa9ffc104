// A watcher that lacks a right must say so at its start, and not at the first fault, months later.

import type { AnalysisOptions } from "#analysis/diagnosis.ts";
import { describeRight, lacking, mayAll, type Right } from "#kube/access.ts";
import type { KubeClient } from "#kube/client.ts";
import type { Source } from "#store/source.ts";
import { Store } from "#store/store.ts";
import { UserError } from "#support/errors.ts";
import { someOf } from "#support/words.ts";
import { journalRights, readRight, writeRights } from "#systems/rights.ts";
import type { System, Watcher } from "#systems/system.ts";

/** `namespace` means the one that `-n` names, and for a Fleet workspace its cluster namespaces too. */
export type WatchScope = "cluster" | "namespace" | "nowhere";

/** How much of a system the user may watch. Throws if the rights on it are there only in part. */
export async function watchScopeOf(
  client: KubeClient,
  sources: Source[],
  { namespacesOf }: Watcher,
  namespace?: string,
): Promise<WatchScope> {
  const essential = sources.filter((source) => source.essential);
  if (await mayAll(client, essential.map(readRight))) return "cluster";
  if (namespace && !namespacesOf) return "nowhere";
  const nothing = new Store("cluster");
  const needed = essential.filter(
    (source) => !namespace || namespacesOf?.(source, namespace, nothing).length,
  );
  const missing = await lacking(client, needed.map(readRight), namespace);
  if (missing.length === 0) return "namespace";
  // As under `manifests --system`, which grants nothing on another system's own kinds.
  if (missing.some(({ verb, resource }) => verb === "list" && resource === needed[0]?.resource.plural))
    return "nowhere";
  throw new UserError(`cannot watch, because you may not ${someOf(missing.map(describeRight))}`);
}

/** Under `-n` it asks only about the namespaces that `cache` shows to be in scope. */
export async function requireWriteRights(
  client: KubeClient,
  system: System,
  { scope: { namespace }, settings, journalsInCluster }: AnalysisOptions & { journalsInCluster?: boolean },
  cache: Store,
): Promise<void> {
  // Only an admission plugin that is mostly off asks for the finalizers.
  const rights = [
    ...writeRights(system, settings.allow),
    ...(journalsInCluster ? journalRights(system, settings.allow) : []),
  ].filter(({ subresource, isForOldReleases }) => subresource !== "finalizers" && !isForOldReleases);
  const checks = rights.map(async (right) => {
    const wide = await lacking(client, [right]);
    if (wide.length === 0 || !namespace) return wide;
    const places = namespacesWritten(system, right, namespace, cache);
    return (await Promise.all(places.map((place) => lacking(client, [right], place)))).flat();
  });
  const missing = [...new Set((await Promise.all(checks)).flat().map(describeRight))];
  if (missing.length > 0)
    throw new UserError(
      `cannot repair, because you may not ${someOf(missing)}; with --dry-run it only reports`,
    );
}

/** None if `home` holds nothing of this system's. One that could not be listed has been logged already. */
function namespacesWritten(
  { loader, watcher }: System,
  { resource }: Right,
  home: string,
  cache: Store,
): string[] {
  const { sources, markers } = loader;
  const own = sources
    .filter((source) => markers.includes(source.resource))
    .flatMap((source) => cache.list(source));
  if (!own.some(({ metadata }) => metadata.namespace === home)) return [];
  const places = sources
    .filter((source) => source.resource.kind === resource.kind)
    .flatMap((source) =>
      (watcher?.namespacesOf?.(source, home, cache) ?? []).filter(
        (place) => place === home || cache.wasListed(source, place),
      ),
    );
  return [...new Set(places)];
}
