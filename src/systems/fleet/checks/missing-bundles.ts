import type { Finding } from "#analysis/finding.ts";
import { CLUSTER_KEY } from "#analysis/finding.ts";
import { patchStep } from "#analysis/step.ts";
import { latest } from "#kube/metadata.ts";
import { someOf } from "#support/words.ts";
import { describeWalk, evidenceOf } from "#workloads/words.ts";
import { pathsWithoutBundle } from "../facts/missing-bundles.ts";
import type { FleetEvidence } from "../facts/state.ts";
import { groupsOfRepo } from "../facts/state.ts";
import type { FleetFacts, GitRepoFacts } from "../facts/types.ts";
import { jobPodSteps, jobTroubleSteps, syncing } from "./cures/repositories.ts";
import { fleetTarget } from "./cures/settings.ts";

/** Fleet makes a GitRepo's Bundles only when a job runs, so one that was deleted stays away until the next commit. */
export function checkMissingBundles({ facts }: FleetEvidence): Finding[] {
  return facts.gitRepos.flatMap((repo): Finding | [] => {
    const { ref, commit, bundleNames = [] } = repo;
    const paths = mayBeApplied(facts, repo) ? pathsWithoutBundle(repo) : [];
    if (paths.length === 0) return [];
    const since = latest(repo.jobChangedAt, repo.changedAt, repo.repairedAt);
    const { job } = repo;
    const isEmpty = bundleNames.length === 0;
    const common = {
      code: "gitrepo-bundle-missing",
      severity: isEmpty ? "error" : "warning",
      object: ref,
      key: CLUSTER_KEY,
      fingerprint: `${commit} ${paths}`,
    } as const;
    const sync = syncing(facts, repo, "If the job has no Pod, have Fleet make the Bundle again");
    if (job?.trouble)
      return {
        ...common,
        inputs: sync.inputs,
        message: `The GitRepo has no Bundle${isEmpty ? "" : ` for ${someOf(paths)}`}, because its job has not finished. ${describeWalk(job)}`,
        impact: "The missing Bundle is on no cluster, and Fleet calls the GitRepo Ready.",
        evidence: { since, commit, paths, workloads: [evidenceOf(job)] },
        next: jobTroubleSteps(repo),
        grace: { since, isCauseKnown: true },
      };
    const steps = [
      ...jobPodSteps(repo, "A job that hangs still has its Pod, whose events say why:"),
      ...sync.next,
    ];
    const kept = { spec: { paths: repo.paths?.filter((path) => !paths.includes(path)) } };
    return {
      ...sync,
      ...common,
      message: isEmpty
        ? "The GitRepo has no Bundle: someone deleted the Bundles that its job made, or the job has not finished."
        : `The GitRepo has no Bundle for ${someOf(paths)}: someone deleted the Bundle, Git no longer has the path, or the job has not finished.`,
      impact:
        "The missing Bundle is on no cluster, and Fleet calls the GitRepo Ready. A deleted Bundle comes back only with the next commit.",
      evidence: { since, commit, paths },
      next: isEmpty
        ? steps
        : [...steps, patchStep(fleetTarget(ref), kept, "Or, if the path is gone on purpose:")],
      grace: { since },
    };
  });
}

/** A dump that lacks deployments which the GitRepo counts has left its Bundles out. */
function mayBeApplied(facts: FleetFacts, repo: GitRepoFacts): boolean {
  const { ref, jobStatus, isObserved, commit, refusal, isPaused, deletingSince, counted = 0 } = repo;
  const isLeftOut =
    facts.isDump && counted > groupsOfRepo(facts, ref).flatMap((group) => group.deployments).length;
  return Boolean(
    jobStatus === "Current" && isObserved && commit && !(refusal || isPaused || deletingSince || isLeftOut),
  );
}
