// When a dump was taken. It does not say, so the newest time in it stands for that, unless a fast clock wrote it.

import { isMap } from "#encoding/json.ts";
import type { KubeObject } from "#kube/objects.ts";
import { MINUTE } from "#support/duration.ts";

/** Times that record the past. Others, such as a certificate's expiry, would put "now" in the future. */
const PAST_TIME =
  /^(creationTimestamp|deletionTimestamp|time|lastUpdateTime|lastTransitionTime|lastPollingTriggered|finishedAt|lastTimestamp|eventTime|startTime|completionTime)$/;
const WITHOUT_TIMES: Set<string> = new Set(["fieldsV1", "data", "labels", "annotations", "spec"]);
/** An agent that is online has checked in within this time, by default. */
const CHECK_IN_MS: number = 20 * MINUTE;
const SKEW_MS: number = MINUTE;

/** The newest times in one object, by the clock that wrote them. 0 stands for none. */
export type Times = {
  /** The clock of the cluster that was dumped. */
  own: number;
  /** True if that time is renewed every few seconds or minutes, and so is close to the present. */
  isHeartbeat?: boolean;
  /** Fleet's agent writes these with the clock of its own cluster, which `agent` names. */
  remote?: { agent: string; time: number };
};

type Timed = KubeObject & {
  spec?: { renewTime?: string };
  status?: { namespace?: string; agent?: { lastSeen?: string }; lastPollingTriggered?: string };
};

export function timesIn(object: Timed): Times {
  const { kind, metadata, spec, status } = object;
  const parse = (time: unknown): number => Date.parse(String(time)) || 0;
  if (kind === "BundleDeployment") {
    const remote = { agent: metadata.namespace ?? "", time: isMap(status) ? newestIn(status) : 0 };
    return { own: newestIn(metadata), remote: isDatedByServer(object) ? undefined : remote };
  }
  const own = Math.max(newestIn(object), parse(spec?.renewTime));
  const lastSeen = parse(status?.agent?.lastSeen);
  if (!lastSeen) return { own, isHeartbeat: Boolean(spec?.renewTime || status?.lastPollingTriggered) };
  if (isDatedByServer(object)) return { own };
  // The agent of the Cluster `local` runs on the dumped cluster itself.
  if (metadata.name === "local") return { own: Math.max(own, lastSeen), isHeartbeat: true };
  return { own, remote: { agent: status?.namespace ?? metadata.name, time: lastSeen } };
}

/** The managed fields have the server's own time for the agent's last write. */
function isDatedByServer({ metadata }: KubeObject): boolean {
  return metadata.managedFields?.some(({ subresource }) => subresource === "status") === true;
}

/**
 * An agent that is ahead of the cluster's own heartbeats has a fast clock, or else those heartbeats have stopped.
 * The other agents decide: its time is not believed if as many of them agree with the heartbeats as are ahead.
 */
export function presentIn(all: Iterable<Times>): number {
  let [own, heartbeat] = [0, 0];
  const agents = new Map<string, number>();
  for (const times of all) {
    own = Math.max(own, times.own);
    if (times.isHeartbeat) heartbeat = Math.max(heartbeat, times.own);
    const { agent = "", time = 0 } = times.remote ?? {};
    if (time > 0) agents.set(agent, Math.max(agents.get(agent) ?? 0, time));
  }
  const { ahead = [], others = [] } = Object.groupBy(agents.values(), (time) =>
    time > own + SKEW_MS ? "ahead" : "others",
  );
  const agreeing = others.filter((time) => time > own - CHECK_IN_MS);
  const isFast = heartbeat > own - CHECK_IN_MS && ahead.length <= agreeing.length;
  return (isFast ? others : [...others, ...ahead]).reduce((a, b) => Math.max(a, b), own);
}

function newestIn(node: object): number {
  let newest = 0;
  for (const [key, value] of Object.entries(node)) {
    if (typeof value === "string" && PAST_TIME.test(key)) newest = Math.max(newest, Date.parse(value) || 0);
    else if (typeof value === "object" && value && !WITHOUT_TIMES.has(key))
      newest = Math.max(newest, newestIn(value));
  }
  return newest;
}
