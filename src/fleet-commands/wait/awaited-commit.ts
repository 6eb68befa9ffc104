// Whether a Bundle has the awaited commit, will get it, or has moved past it.

import { idOf } from "#kube/objects.ts";
import { SECOND } from "#support/duration.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import type { BundleFacts, GitRepoFacts } from "#systems/fleet/facts/types.ts";
import type { Reason } from "../status/status.ts";
import type { History } from "./history.ts";

export const REPLACED = "commit-replaced";
export const UNORDERED = " No local clone shows which is the later.";
/** The margin allows for a push that was still under way, and for a poll that takes its time. */
const MARGIN_MS: number = 10 * SECOND;

export function newestCommitOf(repo: GitRepoFacts | undefined): string | undefined {
  return repo?.polledCommit || repo?.commit || undefined;
}

export class AwaitedCommit {
  private readonly seenOn: Set<string> = new Set();
  private startedAt?: number;

  constructor(private readonly history: History) {}

  get hash(): string {
    return this.history.awaited;
  }

  /** True for the awaited commit itself, and for a later one that is still on the GitRepo's branch. */
  isIn(commit: string | undefined, repo: GitRepoFacts | undefined): boolean {
    if (!commit || this.history.relationOf(commit) !== "contains") return false;
    return commit.startsWith(this.hash) || this.isOnBranch(commit, repo);
  }

  /** Undefined once the Bundle has it. `now` is the server's time, which Fleet's own are compared with. */
  obstacleAt(bundle: BundleFacts, repo: GitRepoFacts | undefined, now: number): Reason | undefined {
    this.startedAt ??= now;
    const commit = bundle.labels?.[LABEL.commit];
    if (this.isIn(commit, repo)) {
      this.seenOn.add(idOf(bundle.ref));
      return undefined;
    }
    const [own, awaited] = [commit?.slice(0, 8), this.hash.slice(0, 8)];
    const relation = this.history.relationOf(commit ?? "");
    if (relation === "contains")
      return {
        cause: "other-commit",
        message: `The Bundle is at commit ${own}. That commit contains ${awaited}, but does not count, because nothing shows that it is still on the branch.`,
      };
    if (own && relation !== "earlier" && this.isReplaced(bundle, repo, now))
      return {
        cause: REPLACED,
        message: `Fleet follows commit ${own}, and no local clone shows that it contains ${awaited}. Run git fetch in a full clone and wait again there, or wait for ${own}.`,
      };
    const doubt = own && relation !== "earlier" ? UNORDERED : "";
    return {
      cause: "other-commit",
      message: `The Bundle ${own ? `is at commit ${own}` : "has no commit label"}, and not at ${awaited}.${doubt}`,
    };
  }

  /** A forced push back to the awaited commit leaves the later one in the clone, and on the clusters. */
  private isOnBranch(commit: string, repo: GitRepoFacts | undefined): boolean {
    const newest = newestCommitOf(repo);
    if (newest && this.history.isLeftOutOf(commit, newest)) return false;
    const isPinnedToIt = repo?.revision !== undefined && repo.revision === commit;
    const wasJustPolled =
      newest === commit && this.polledAt(repo) >= (this.startedAt ?? Infinity) + MARGIN_MS;
    return isPinnedToIt || wasJustPolled || this.history.isOnBranch(commit, repo?.revision ?? repo?.branch);
  }

  private isReplaced(bundle: BundleFacts, repo: GitRepoFacts | undefined, now: number): boolean {
    if (this.seenOn.has(idOf(bundle.ref))) return true;
    const commit = bundle.labels?.[LABEL.commit];
    // Another commit is on its way, which may be the one.
    if (repo && newestCommitOf(repo) !== commit) return false;
    const polledAt = this.polledAt(repo);
    if (polledAt >= (this.startedAt ?? now) + MARGIN_MS) return true;
    // After a forced push the earlier commit is no ancestor either, so a poll that is due gets to decide.
    const isPollDue = polledAt + (repo?.pollingIntervalMs ?? 0) + MARGIN_MS > now;
    return this.history.relationOf(commit ?? "") === "apart" && !isPollDue;
  }

  /** Returns NaN where no poll has told what is on the branch. */
  private polledAt(repo: GitRepoFacts | undefined): number {
    return repo?.pollFailure || repo?.isPaused ? Number.NaN : Date.parse(repo?.polledAt ?? "");
  }
}
