// Stalls before the Bundles: a commit, an edit or a forced sync of a GitRepo does not reach them.
import { idOf } from "#kube/objects.ts";
import { latest } from "#store/metadata.ts";
import { addressOf } from "#store/source.ts";
import { type FleetEvidence, hasWaited } from "../../facts/state.ts";
import type { BundleFacts, GitRepoFacts } from "../../facts/types.ts";
import { LABEL } from "../../objects.ts";
import { BUNDLES, GIT_REPOS } from "../../read/sources.ts";
import { listControllers, type Root, readConditions, type Stall } from "./root.ts";

type Lag = Pick<Root, "cause" | "message" | "since" | "next"> & { behind: BundleFacts[] };

export function gitRepoStalls(evidence: FleetEvidence): Stall[] {
  const { gitRepos, groups } = evidence.facts;
  const all = groups.flatMap(({ bundle }) => bundle ?? []);
  const byRepo = Map.groupBy(all, ({ ref, labels }) =>
    idOf({ namespace: ref.namespace, name: labels?.[LABEL.repo] ?? "" }),
  );
  return gitRepos.flatMap((repo) => {
    const bundles = byRepo.get(idOf(repo.ref)) ?? [];
    // A Bundle that will not go makes every apply fail, and has a finding of its own.
    if (repo.isPaused || repo.deletingSince || bundles.some(({ deletingSince }) => deletingSince)) return [];
    const lag = lagsOf(repo, bundles).find(({ since }) => hasWaited(evidence, since));
    if (!lag) return [];
    const { behind, ...cause } = lag;
    const inputs = [addressOf(GIT_REPOS, repo.ref), ...behind.map(({ ref }) => addressOf(BUNDLES, ref))];
    return {
      root: { object: repo.ref, inputs, details: { commit: repo.commit }, ...cause },
      waiting: behind.map(({ ref }) => ref),
    };
  });
}

function lagsOf(repo: GitRepoFacts, bundles: BundleFacts[]): Lag[] {
  const editedAt = latest(repo.changedAt, repo.repairedAt);
  const since = bundles.reduce(
    (time, bundle) => latest(time, bundle.changedAt),
    latest(editedAt, repo.jobChangedAt),
  );
  const job = repo.hasFailedJob ? "its job has failed" : "its job has not finished";
  const controller = [listControllers("See that the gitjob controller is running for its shard.")];
  const conditions = [readConditions(repo.ref)];
  const unsynced = bundles.filter(
    ({ forceSyncGeneration = 0 }) => forceSyncGeneration < repo.forceSyncGeneration,
  );
  const outdated = bundles.filter(
    ({ labels }) => repo.commit && (labels?.[LABEL.commit] ?? repo.commit) !== repo.commit,
  );
  const lags: (Lag | false)[] = [
    repo.pollingFailsSince !== undefined && {
      cause: "git-unreachable",
      message: "Fleet cannot poll the repository, so it sees no new commit.",
      since: repo.pollingFailsSince,
      next: conditions,
      behind: bundles,
    },
    repo.startedSyncGeneration !== repo.forceSyncGeneration && {
      cause: "force-sync-unapplied",
      message: "A forced sync was asked for, and Fleet has not started it.",
      since: editedAt,
      next: controller,
      behind: bundles,
    },
    !repo.isObserved && {
      cause: "gitrepo-not-reconciled",
      message: "The GitRepo has changed, and Fleet has not taken it up.",
      since: editedAt,
      next: [...controller, ...conditions],
      behind: bundles,
    },
    (outdated.length > 0 || repo.hasFailedJob) && {
      cause: "commit-not-applied",
      message: `Commit ${repo.commit?.slice(0, 8) ?? "(unknown)"} has not reached the Bundles: ${job}.`,
      since,
      next: conditions,
      behind: outdated,
    },
    unsynced.length > 0 && {
      cause: "force-sync-unapplied",
      message: `A forced sync has not reached the Bundles: ${job}.`,
      since,
      next: conditions,
      behind: unsynced,
    },
  ];
  return lags.filter((lag) => lag !== false);
}
