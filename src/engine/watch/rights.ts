// A watcher that lacks a right must say so at its start, and not at the first fault, months later.
import { describeRight, lacking, mayAll, type Right } from "#kube/access.ts";
import type { KubeClient } from "#kube/client.ts";
import type { Source } from "#store/source.ts";
import { Store } from "#store/store.ts";
import { UserError } from "#support/errors.ts";
import { someOf } from "#support/words.ts";
import { readRight } from "#systems/rights.ts";
import type { Watcher } from "#systems/system.ts";

/** `namespace` is the one of `-n`, with those that it leads to. */
export type Reach = "cluster" | "namespace" | "nowhere";

/** How much of a system the user may watch. Throws if the rights on it are there only in part. */
export async function reachOf(
  client: KubeClient,
  sources: Source[],
  { namespacesOf }: Watcher,
  namespace?: string,
): Promise<Reach> {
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

/** `namespacesOf` gives the places of a right that is not held across the cluster; without it, it must be. */
export async function requireWriteRights(
  client: KubeClient,
  rights: Right[],
  namespacesOf?: (right: Right) => string[],
): Promise<void> {
  // Only an admission plugin that is mostly off asks for this one.
  const checks = rights
    .filter(({ subresource }) => subresource !== "finalizers")
    .map(async (right) => {
      const wide = await lacking(client, [right]);
      if (wide.length === 0 || !namespacesOf) return wide;
      return (
        await Promise.all(namespacesOf(right).map((namespace) => lacking(client, [right], namespace)))
      ).flat();
    });
  const missing = [...new Set((await Promise.all(checks)).flat().map(describeRight))];
  if (missing.length > 0)
    throw new UserError(
      `cannot repair, because you may not ${someOf(missing)}; with --dry-run it only reports`,
    );
}
