// What Fleet would make of some Bundles, in a cluster or in a dump of one.

import type { ClusterSets } from "#analysis/view.ts";
import type { Cluster } from "#engine/cluster.ts";
import type { Input } from "#input/input.ts";
import { idOf, typeOf } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Gap } from "#store/source.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { CLUSTER } from "#systems/fleet/api/resources.ts";
import { imageTagOf } from "#systems/fleet/facts/install.ts";
import { membersOf } from "#systems/fleet/facts/listers.ts";
import { clusterSetsAmong } from "#systems/fleet/facts/shared-labels.ts";
import { collectConfig } from "#systems/fleet/read/install.ts";
import { CONFIG, VALUES_SECRETS } from "#systems/fleet/sources/management.ts";
import { collectorOf } from "../collector.ts";
import type { Collected } from "./collect.ts";
import { collectForCommit } from "./collect.ts";
import type { Commit } from "./commit.ts";
import { forecast } from "./forecast.ts";
import type { FleetCli } from "./objects/fleet-cli.ts";
import { ObjectPlanner } from "./objects/planner.ts";
import { WHOLE_BUNDLES } from "./sources.ts";
import type { Forecast } from "./types.ts";

/** The output of `fleet apply` never holds Clusters. */
export function isDump({ objects, snapshots }: Input): boolean {
  return snapshots.length > 0 || objects.some((object) => typeOf(object) === typeOf(CLUSTER));
}

export type PreflightOptions = {
  fleetNamespace?: string;
  showsValues: boolean;
  /** What renders the objects, or why nothing does. */
  cli: FleetCli | string;
};

export async function preflight(
  live: Cluster | Input,
  commit: Commit,
  options: PreflightOptions,
): Promise<Forecast & { gaps: Gap[]; clusterSets: ClusterSets }> {
  const { fleetNamespace, showsValues, cli } = options;
  const collector = await collectorOf(live, fleetNamespace);
  const { store, reader } = collector;
  const [collected] = await Promise.all([collectForCommit(collector, commit), collectConfig(collector)]);
  const { after, changed } = collected;
  const now = reader.now();
  const context = { store, after, changed, members: membersOf(after), now, showsValues };
  const planner =
    typeof cli === "string" ? undefined : new ObjectPlanner(cli, imageTagOf(store), showsValues);
  if (planner) await collectRunningValues(collector, collected);
  const omitted = (what: string, reason: string): Gap => ({
    what,
    cause: "omitted",
    reason,
    essential: false,
  });
  const isUnowned =
    commit.bundles.length > 0 &&
    !commit.repo &&
    !commit.bundles.some(({ metadata }) => metadata.labels?.[LABEL.repo]);
  const gaps = [
    ...store.gaps.filter(({ what }) => what !== CONFIG.what),
    ...collected.gaps,
    ...(isUnowned ? [omitted("deletions", `the Bundles have no ${LABEL.repo} label; pass --repo NAME`)] : []),
    ...(typeof cli === "string" ? [omitted("objects", `they were not compared: ${cli}`)] : []),
  ];
  const clusters = context.members.map(({ cluster: { metadata } }) => ({
    ref: metadata,
    labels: metadata.labels,
  }));
  return { ...(await forecast(context, collected, planner)), gaps, clusterSets: clusterSetsAmong(clusters) };
}

/** A Bundle that is deleted is rendered too, to show what goes with it. */
async function collectRunningValues(collector: Collector, { bundles }: Collected): Promise<void> {
  const written = new Set(bundles.map(({ metadata }) => idOf(metadata)));
  const repos = new Set(
    bundles.flatMap(
      (bundle) => (bundle.metadata.labels?.[LABEL.repo] && WHOLE_BUNDLES.groupBy?.(bundle)) || [],
    ),
  );
  const deleted = [...repos]
    .flatMap((repo) => collector.store.group(WHOLE_BUNDLES, repo))
    .filter(({ metadata, spec }) => spec.valuesHash && !written.has(idOf(metadata)));
  await Promise.all(deleted.map(({ metadata }) => collector.get(VALUES_SECRETS, metadata, false)));
}
