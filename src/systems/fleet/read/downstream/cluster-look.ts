// What one visit to a downstream cluster follows to the container: its deployments in trouble, and a silent agent.

import pLimit from "p-limit";
import type { Settings } from "#analysis/analyzer.ts";
import { CONCURRENCY } from "#kube/client.ts";
import { DEPLOYMENT, refOf } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Route } from "#store/downstream.ts";
import type { Reader } from "#store/reader.ts";
import { keepWalks, walksOf } from "#workloads/stored.ts";
import type { Walk } from "#workloads/types.ts";
import { walk } from "#workloads/walk.ts";
import { AGENT_NAME } from "../../api/names.ts";
import { CLUSTER } from "../../api/resources.ts";
import type { BundleDeployment, Cluster } from "../../api/shapes.ts";
import { agentNamespaceOf, checkinIntervalOf } from "../../facts/install.ts";
import { isAgentOffline } from "../../facts/state.ts";
import { LIVE_OBJECTS, liveStateOf } from "../../sources/workloads.ts";
import { needsLook, readLiveObjects } from "./live-objects.ts";
import type { ReleaseReader } from "./releases.ts";

export class ClusterLook {
  private readonly isAgentOffline: boolean;
  private readonly due: BundleDeployment[];
  private readonly silent?: Cluster;

  constructor(
    private readonly collector: Collector,
    cluster: Cluster | undefined,
    deployments: BundleDeployment[],
    private readonly settings: Settings,
  ) {
    const { store, reader } = collector;
    const lastSeen = cluster?.status.agent?.lastSeen ?? undefined;
    this.isAgentOffline =
      cluster !== undefined &&
      isAgentOffline({ lastSeen, checkinIntervalMs: checkinIntervalOf(store) }, reader.now());
    this.due = deployments.filter(
      (one) => needsLook(one, { isAgentOffline: this.isAgentOffline }) && !this.isSettled(one),
    );
    const isWalked = cluster && walksOf(store, refOf(CLUSTER.kind, cluster.metadata));
    this.silent = this.isAgentOffline && !isWalked ? cluster : undefined;
  }

  get isNeeded(): boolean {
    return this.due.length > 0 || this.silent !== undefined;
  }

  async run({ reader, isFile: isDump }: Route, releases: ReleaseReader): Promise<void> {
    const { store } = this.collector;
    const options = {
      isDump,
      showsMessages: this.settings.showsMessages,
      isAgentOffline: this.isAgentOffline,
    };
    const ofDeployments = pLimit(CONCURRENCY).map(this.due, async (deployment) => {
      const live = await readLiveObjects(reader, deployment, options);
      store.put(LIVE_OBJECTS, {
        ...live,
        change: await releases.changeBehind(deployment, live.workloads),
      } as typeof live);
    });
    const { silent } = this;
    const ofAgent =
      silent &&
      keepWalks(
        store,
        refOf(CLUSTER.kind, silent.metadata),
        walkAgent(reader, agentNamespaceOf(store, silent), isDump),
      );
    await Promise.all([ofDeployments, ofAgent]);
  }

  /** A look that agrees with Fleet only adds the cause, so the reads that confirm a finding do not repeat it. */
  private isSettled(deployment: BundleDeployment): boolean {
    const earlier = this.collector.store.get(LIVE_OBJECTS, deployment.metadata);
    const agrees = earlier?.workloads.some(({ state }) => state === "not-ready") && !earlier.missing;
    return Boolean(agrees && earlier?.readFor === liveStateOf(deployment));
  }
}

/** An agent that an older Fleet installed is a StatefulSet, and stays one for as long as its cluster is cut off. */
async function walkAgent(
  reader: Reader,
  { namespace, isCertain }: ReturnType<typeof agentNamespaceOf>,
  isDump: boolean,
): Promise<Walk | undefined> {
  const walkAs = (kind: string): Promise<Walk> =>
    walk(reader, refOf(kind, { namespace, name: AGENT_NAME }), { isDump, isMachinery: true });
  const isFound = ({ state }: Walk): boolean => state !== "missing" && state !== "unread";
  const current = await walkAs(DEPLOYMENT.kind);
  const older = isFound(current) ? undefined : await walkAs("StatefulSet");
  if (older && isFound(older)) return older;
  // The agent may be in another namespace, and the finding has the command that looks for it there.
  return current.state === "missing" && !isCertain ? undefined : current;
}
