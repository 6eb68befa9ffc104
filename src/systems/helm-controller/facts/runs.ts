import { idOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { JOB_EVENTS, JOBS } from "../sources/index.ts";
import type { Chain } from "./chain.ts";

/** One of the Jobs that have had a chart's Job name. Of one known only from Events, there is just the time. */
export type Run = { uid: string; createdAt: string; hash?: string; fingerprints?: Record<string, string> };

/** Oldest first. Jobs of an earlier HelmChart of the same name are left out. */
export function runsOf(store: Store, { chart, jobName }: Chain): Run[] {
  const fromEvents = store
    .group(JOB_EVENTS, idOf(jobName))
    .map(({ job, time }) => ({ uid: job.uid, createdAt: time }));
  const seen = store.history(JOBS, jobName).map(({ metadata, hash, fingerprints }) => ({
    uid: metadata.uid,
    createdAt: metadata.creationTimestamp,
    hash,
    fingerprints,
  }));
  const runs = joinRuns(
    [...seen, ...fromEvents].filter((run): run is Run => Boolean(run.uid && run.createdAt)),
  );
  return runs.filter(({ createdAt }) => createdAt >= (chart.metadata.creationTimestamp ?? ""));
}

/** One run for each UID, with the earliest time and all that any sighting knows. */
export function joinRuns(observed: Run[]): Run[] {
  const runs = new Map<string, Run>();
  for (const run of observed.toSorted((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt)))
    runs.set(run.uid, { ...run, ...runs.get(run.uid) });
  return [...runs.values()];
}
