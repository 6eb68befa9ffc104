// Whether a Bundle has the awaited commit, will get it, or has moved past it.

import { idOf } from "#kube/objects.ts";
import { SECOND } from "#support/duration.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import type { BundleFacts, GitRepoFacts } from "#systems/fleet/facts/types.ts";
import type { Reason } from "../status/status.ts";
import type { History } from "./history.ts";

export const REPLACED = "commit-replaced";
export const UNORDERED = " No local clone shows which is the later.";
/** Allows for a push that was still under way, and for a poll that takes its time. */
const MARGIN_MS: number = 10 * SECOND;

export class AwaitedCommit {
  private readonly seenOn: Set<string> = new Set();
  private startedAt?: number;

  constructor(private readonly history: History) {}

  get hash(): string {
    return this.history.awaited;
  }

  isIn(commit: string | undefined): boolean {
    return this.history.relationOf(commit ?? "") === "contains";
  }

  /** Undefined once the Bundle has it. `now` is the server's time, which Fleet's own are compared with. */
  obstacleAt(bundle: BundleFacts, repo: GitRepoFacts | undefined, now: number): Reason | undefined {
    this.startedAt ??= now;
    const commit = bundle.labels?.[LABEL.commit];
    if (this.isIn(commit)) {
      this.seenOn.add(idOf(bundle.ref));
      return undefined;
    }
    const [own, awaited] = [commit?.slice(0, 8), this.hash.slice(0, 8)];
    const relation = this.history.relationOf(commit ?? "");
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

  private isReplaced(bundle: BundleFacts, repo: GitRepoFacts | undefined, now: number): boolean {
    if (this.seenOn.has(idOf(bundle.ref))) return true;
    const commit = bundle.labels?.[LABEL.commit];
    // Another commit is on its way, which may be the one.
    if (repo && (repo.polledCommit || repo.commit) !== commit) return false;
    const polledAt = repo?.pollFailure || repo?.isPaused ? Number.NaN : Date.parse(repo?.polledAt ?? "");
    if (polledAt >= (this.startedAt ?? now) + MARGIN_MS) return true;
    // After a forced push the earlier commit is no ancestor either, so a poll that is due gets to decide.
    const isPollDue = polledAt + (repo?.pollingIntervalMs ?? 0) + MARGIN_MS > now;
    return this.history.relationOf(commit ?? "") === "apart" && !isPollDue;
  }
}
