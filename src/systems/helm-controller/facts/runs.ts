import { idOf } from "#kube/objects.ts";
import type { Snapshot } from "#store/store.ts";
import { JOB_EVENTS, JOBS } from "../read/sources.ts";
import type { Chain } from "./chain.ts";

/** One of the Jobs that have had a chart's Job name. Of one known only from Events, there is just the time. */
export type Run = { uid: string; createdAt: string; hash?: string; fingerprints?: Record<string, string> };

/** Oldest first. Jobs of an earlier HelmChart of the same name are left out. */
export function runsOf(snapshot: Snapshot, { chart, jobName }: Chain): Run[] {
  const fromEvents = snapshot
    .group(JOB_EVENTS, idOf(jobName))
    .map(({ job, time }) => ({ uid: job.uid, createdAt: time }));
  const seen = snapshot.history(JOBS, jobName).map(({ metadata, hash, fingerprints }) => ({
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
export function joinRuns(sightings: Run[]): Run[] {
  const runs = new Map<string, Run>();
  for (const sighting of sightings.toSorted((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt)))
    runs.set(sighting.uid, { ...sighting, ...runs.get(sighting.uid) });
  return [...runs.values()];
}
