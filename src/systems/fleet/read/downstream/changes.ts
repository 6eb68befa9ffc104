// Finds the commit that brought a workload's trouble, from Helm's records of the release.

import { type Revision, recordNameOf } from "#helm/records.ts";
import type { Name } from "#kube/objects.ts";
import type { Reader } from "#store/reader.ts";
import { MINUTE } from "#support/duration.ts";
import type { Walk } from "#workloads/types.ts";
import { COMMIT_HASH } from "../../api/names.ts";
import { type LiveObjects, RECORD_SPECS, type RecordSpecs } from "../../sources/workloads.ts";

/** Fleet keeps two revisions by default, and more only where `helm.maxHistory` says so. */
const MOST_RECORDS = 5;
/** Trouble that began longer than this after a finished rollout is not put down to its commit. */
const SOON_AFTER_MS: number = 15 * MINUTE;

/** Undefined unless a record shows that a commit changed this very workload. `revisions` come newest first. */
export async function changeBehind(
  reader: Reader,
  release: Name,
  revisions: Revision[],
  walk: Walk,
): Promise<LiveObjects["change"]> {
  const { object, trouble, isRollingOut, since } = walk;
  if (walk.state !== "not-ready" || trouble?.cause === "node-not-ready") return undefined;
  const [later, earlier] = await recordsAroundChange(
    reader,
    release,
    revisions,
    `${object.kind}/${object.name}`,
  );
  const [commit = "", previous = ""] = [later?.commit, earlier?.commit];
  const isSoonAfter =
    Date.parse(trouble?.since ?? since ?? "") - Date.parse(later?.deployedAt ?? "") < SOON_AFTER_MS;
  const areCommits = commit !== previous && COMMIT_HASH.test(commit) && COMMIT_HASH.test(previous);
  return areCommits && (isRollingOut || isSoonAfter) ? { object, commit, previous } : undefined;
}

/** The record that last changed this workload, and the one before it. There are none if Helm no longer has both. */
async function recordsAroundChange(
  reader: Reader,
  release: Name,
  revisions: Revision[],
  key: string,
): Promise<RecordSpecs[]> {
  // While the agent retries, the revisions between the newest and the deployed one are all the same attempt.
  const steps = revisions.filter(
    ({ status }, index) => index === 0 || status === "deployed" || status === "superseded",
  );
  let later: RecordSpecs | undefined;
  for (const { revision } of steps.length > 1 ? steps.slice(0, MOST_RECORDS) : []) {
    const record = await reader.get(RECORD_SPECS, recordNameOf(release, revision));
    if (!record || !(later ?? record).specs.has(key)) return [];
    if (later && record.specs.get(key) !== later.specs.get(key)) return [later, record];
    later = record;
  }
  return [];
}
