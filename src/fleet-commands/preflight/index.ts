// What Fleet would make of a commit, in a cluster or in a dump of one.

import type { Acceptance } from "#analysis/accepted.ts";
import type { ClusterSets } from "#analysis/view.ts";
import { ConnectedCluster } from "#engine/cluster.ts";
import { type DownstreamOptions, openDownstream } from "#engine/downstream/index.ts";
import type { Observer } from "#engine/scan.ts";
import type { Input } from "#input/input.ts";
import { idOf, typeOf } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Gap } from "#store/source.ts";
import { PrivateFolder } from "#support/private-folder.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { CLUSTER } from "#systems/fleet/api/resources.ts";
import { imageTagOf } from "#systems/fleet/facts/install.ts";
import { membersOf } from "#systems/fleet/facts/listers.ts";
import { clusterSetsAmong } from "#systems/fleet/facts/shared-labels.ts";
import { requireNamedClusters } from "#systems/fleet/read/downstream/collect.ts";
import { collectConfig } from "#systems/fleet/read/install.ts";
import { BUNDLE_DEPLOYMENTS, CONFIG, VALUES_SECRETS } from "#systems/fleet/sources/management.ts";
import { onlyWorkspaceOf } from "#systems/fleet/view/short-names.ts";
import { collectorOf } from "../collector.ts";
import { acceptanceOf, type IsAccepted } from "./accept.ts";
import { applyCheckout, type Checkout } from "./checkout/index.ts";
import { type Collected, collectForCommit, deletedBy } from "./collect.ts";
import type { Commit } from "./commit.ts";
import type { FleetCli } from "./fleet-cli.ts";
import { forecast } from "./forecast.ts";
import { TargetClusters } from "./objects/clusters.ts";
import { Doubts } from "./objects/doubts.ts";
import { LiveClusters } from "./objects/live-clusters.ts";
import { ObjectPlanner } from "./objects/planner.ts";
import { Renderer } from "./objects/renderer.ts";
import { releaseIn } from "./releases.ts";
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
  cli: Promise<FleetCli> | FleetCli | string;
  checkout?: Checkout;
  downstream?: DownstreamOptions;
  /** `--dry-run=server`. */
  validates: boolean;
  accepted: Acceptance[];
  observer: Observer;
};

export type Plan = Forecast & {
  gaps: Gap[];
  clusterSets: ClusterSets;
  /** This is set if the plan is within one workspace. */
  workspace?: string;
  isAccepted: IsAccepted;
};

/** `given` has the objects of `-f`. */
export async function preflight(
  live: ConnectedCluster | Input,
  given: Commit,
  options: PreflightOptions,
): Promise<Plan> {
  const { fleetNamespace, showsValues, checkout, observer } = options;
  const collector = await collectorOf(live, fleetNamespace, checkout?.base === undefined);
  const { store, reader } = collector;
  if (checkout) observer.progress("Running fleet apply");
  await using scratch = checkout && new PrivateFolder();
  const [applied] = await Promise.all([
    checkout && scratch && applyCheckout(collector, given, checkout, scratch),
    collectConfig(collector),
  ]);
  const collected = await collectForCommit(collector, applied?.commit ?? given);
  const { after, changed, untouched, bundles } = collected;
  const context = {
    store,
    after,
    changed,
    untouched,
    members: membersOf(after),
    now: reader.now(),
    showsValues,
  };
  const { planner, clusters } = await plannerFor(live, collector, collected, options);
  const problems = [...(applied?.problems ?? []), ...collected.problems];
  const plan = await forecast(context, { ...collected, problems }, planner);
  const incoming = new Map(bundles.map((one) => [idOf(one.metadata), one]));
  // A dump's own time would keep an entry in force after its date.
  const isAccepted = acceptanceOf(
    options.accepted,
    Math.max(context.now, Date.now()),
    (name) => (incoming.get(idOf(name)) ?? store.get(WHOLE_BUNDLES, name))?.metadata.labels?.[LABEL.repo],
  );
  return {
    ...plan,
    problems: plan.problems.map((one) => ({ ...one, accepted: isAccepted(one) || undefined })),
    checkout: applied?.summary,
    gaps: [...gapsOf(collector, collected, options), ...(applied?.gaps ?? []), ...(clusters?.gaps ?? [])],
    clusterSets: clusterSetsAmong(
      context.members.map(({ cluster: { metadata } }) => ({ ref: metadata, labels: metadata.labels })),
    ),
    workspace: onlyWorkspaceOf([
      ...context.members.map(({ cluster }) => cluster.metadata),
      ...plan.bundles,
      ...plan.deletions,
    ]),
    isAccepted,
  };
}

async function plannerFor(
  live: ConnectedCluster | Input,
  collector: Collector,
  { bundles }: Collected,
  options: PreflightOptions,
): Promise<{ planner?: ObjectPlanner; clusters?: LiveClusters }> {
  const { showsValues, validates, observer } = options;
  const cli = await options.cli;
  if (typeof cli === "string") return {};
  const { store } = collector;
  const deleted = deletedBy(store, bundles);
  // A Bundle that is deleted is rendered too, to show what goes with it.
  const unread = deleted.filter(
    ({ metadata, spec }) => spec.valuesHash && !store.get(VALUES_SECRETS, metadata),
  );
  await Promise.all(unread.map(({ metadata }) => collector.get(VALUES_SECRETS, metadata, false)));
  const downstream = await openDownstream(options, live instanceof ConnectedCluster ? live : undefined);
  await requireNamedClusters(collector, downstream?.names ?? []);
  const leaving = deleted
    .flatMap(({ metadata }) => store.group(BUNDLE_DEPLOYMENTS, idOf(metadata)).map(releaseIn))
    .flatMap(({ release, keepsResources }) => (keepsResources ? [] : release));
  const clusters = downstream && new LiveClusters(store, downstream, validates, new Set(leaving));
  const renderer = new Renderer(cli, (text) => observer.progress(text));
  const doubts = new Doubts(cli.release, imageTagOf(store));
  return {
    clusters,
    planner: new ObjectPlanner(renderer, doubts, new TargetClusters(store, bundles, clusters), showsValues),
  };
}

function gapsOf({ store }: Collector, { bundles, gaps }: Collected, { cli }: PreflightOptions): Gap[] {
  const omitted = (what: string, reason: string): Gap => ({
    what,
    cause: "omitted",
    reason,
    essential: false,
  });
  const ofGit = bundles.filter(({ spec }) => !spec.helmOpOptions);
  const isUnowned = ofGit.length > 0 && !ofGit.some(({ metadata }) => metadata.labels?.[LABEL.repo]);
  return [
    ...store.gaps.filter(({ what }) => what !== CONFIG.what),
    ...gaps,
    ...(isUnowned ? [omitted("deletions", `the Bundles have no ${LABEL.repo} label; pass --repo NAME`)] : []),
    ...(typeof cli === "string" ? [omitted("objects", `they were not compared: ${cli}`)] : []),
  ];
}
