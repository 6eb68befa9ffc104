import type { Finding } from "#analysis/finding.ts";
import { CLUSTER_KEY } from "#analysis/finding.ts";
import { patchStep } from "#analysis/step.ts";
import { latest } from "#kube/metadata.ts";
import { someOf } from "#support/words.ts";
import { pathsWithoutBundle } from "../facts/missing-bundles.ts";
import type { FleetEvidence } from "../facts/state.ts";
import { groupsOfRepo } from "../facts/state.ts";
import type { FleetFacts, GitRepoFacts } from "../facts/types.ts";
import { syncing } from "./cures/repositories.ts";
import { fleetWords } from "./cures/settings.ts";

/** Fleet makes a GitRepo's Bundles only when a job runs, so one that was deleted stays away until the next commit. */
export function checkMissingBundles({ facts }: FleetEvidence): Finding[] {
  return facts.gitRepos.flatMap((repo): Finding | [] => {
    const { ref, commit, bundleNames = [] } = repo;
    const paths = isApplied(facts, repo) ? pathsWithoutBundle(repo) : [];
    if (paths.length === 0) return [];
    const since = latest(repo.jobChangedAt, repo.changedAt, repo.repairedAt);
    const sync = syncing(facts, repo, "To have Fleet make it again");
    const kept = { spec: { paths: repo.paths?.filter((path) => !paths.includes(path)) } };
    const isEmpty = bundleNames.length === 0;
    return {
      ...sync,
      code: "gitrepo-bundle-missing",
      severity: isEmpty ? "error" : "warning",
      object: ref,
      message: isEmpty
        ? "Its job has succeeded, and it has no Bundle: someone deleted what the job made."
        : `It has no Bundle for ${someOf(paths)}: someone deleted that, or Git no longer has the path.`,
      impact:
        "Fleet has uninstalled it from every cluster, calls the GitRepo Ready, and makes it again only at the next commit.",
      evidence: { since, commit, paths },
      next: isEmpty
        ? sync.next
        : [...sync.next, patchStep(fleetWords(ref), kept, "Or, if the path is gone on purpose:")],
      grace: { since },
      key: CLUSTER_KEY,
      fingerprint: `${commit} ${paths}`,
    };
  });
}

/** A dump that lacks deployments which the GitRepo counts has left its Bundles out. */
function isApplied(facts: FleetFacts, repo: GitRepoFacts): boolean {
  const { ref, jobStatus, isObserved, commit, refusal, isPaused, deletingSince, counted = 0 } = repo;
  const isLeftOut =
    facts.isDump && counted > groupsOfRepo(facts, ref).flatMap((group) => group.deployments).length;
  return Boolean(
    jobStatus === "Current" && isObserved && commit && !(refusal || isPaused || deletingSince || isLeftOut),
  );
}
