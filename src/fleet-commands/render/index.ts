import type { Scope } from "#analysis/analyzer.ts";
import type { ConnectedCluster } from "#engine/cluster.ts";
import type { Input } from "#input/input.ts";
import type { Gap } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import { CLUSTER } from "#systems/fleet/api/resources.ts";
import { BUNDLES, CLUSTERS } from "#systems/fleet/sources/management.ts";
import { collectorOf, requireRead } from "../collector.ts";
import { collectForCommit } from "../preflight/collect.ts";
import type { Commit } from "../preflight/commit.ts";
import { WHOLE_BUNDLES } from "../preflight/sources.ts";
import { collectLive } from "./collect.ts";
import type { BundleRendering } from "./render.ts";
import { renderBundles } from "./render.ts";

export type RenderOptions = {
  scope: Scope;
  /** Without it, the live Bundles are rendered. */
  commit?: Commit;
  showsValues: boolean;
  fleetNamespace?: string;
};

export async function render(
  live: ConnectedCluster | Input,
  { scope, commit, showsValues, fleetNamespace }: RenderOptions,
): Promise<{ bundles: BundleRendering[]; gaps: Gap[] }> {
  const collector = await collectorOf(live, fleetNamespace);
  const { store } = collector;
  const incoming = commit && (await collectForCommit(collector, commit));
  if (!incoming) await collectLive(collector, scope);
  for (const source of [BUNDLES, WHOLE_BUNDLES, CLUSTERS]) requireRead(store, source);
  if (store.origin === "dump" && !(await collector.reader.serves(CLUSTER)))
    throw new UserError("the dump holds no Cluster, so there is nothing to render for");
  const bundles = renderBundles(store, { scope, incoming: incoming?.bundles, showsValues });
  return { bundles, gaps: [...store.gaps, ...(incoming?.gaps ?? [])] };
}
