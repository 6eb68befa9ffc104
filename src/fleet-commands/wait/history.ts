// What the local clone knows of commits and branches. The clone is only read, and nothing is fetched.

import type { Host } from "#host.ts";
import { SECOND } from "#support/duration.ts";
import { COMMIT_HASH } from "#systems/fleet/api/names.ts";

/** A local question takes milliseconds, unless the clone is on a network drive that hangs. */
const GIT_LIMIT_MS: number = 10 * SECOND;
/** Git gets this long even at the deadline, so that `--timeout=0s` can still ask it. */
const GIT_GRACE_MS: number = 2 * SECOND;

/**
 * How another commit stands to the awaited one. `apart` is neither before it nor known to contain it, and
 * `unknown` could be either.
 */
export type Relation = "contains" | "earlier" | "apart" | "unknown";

export class History {
  private readonly answers: Map<string, string | undefined> = new Map();
  private hasHung = false;

  constructor(
    readonly awaited: string,
    private readonly host: Pick<Host, "env" | "clock">,
    private readonly endsAt: number,
  ) {}

  relationOf(commit: string): Relation {
    if (commit.startsWith(this.awaited)) return "contains";
    // The commit is a label's value, which anyone with rights on the Bundle can write.
    const awaited = COMMIT_HASH.test(commit) ? this.git("cat-file", "commit", this.awaited) : undefined;
    if (awaited === undefined) return "unknown";
    if (this.isAncestor(this.awaited, commit)) return "contains";
    // A shallow clone still has the names of the parents.
    const [header = ""] = awaited.split("\n\n");
    if (header.includes(`\nparent ${commit}`) || this.isAncestor(commit, this.awaited)) return "earlier";
    return this.git("rev-parse", "--is-shallow-repository")?.trim() === "false" ? "apart" : "unknown";
  }

  /** True if the clone has `head`, and `commit` is not part of its history. */
  isLeftOutOf(commit: string, head: string): boolean {
    const isKnown = COMMIT_HASH.test(head) && this.git("cat-file", "commit", head) !== undefined;
    return isKnown && !this.isAncestor(commit, head);
  }

  /**
   * True if the clone shows the commit on this branch or tag. A push moves the remote-tracking branch, so that is
   * asked before the local one. Without a name, the branch is the one that is checked out.
   */
  isOnBranch(commit: string, name: string | undefined): boolean {
    const heads = name === undefined ? this.checkedOutHeads() : this.headsNamed(name);
    // A remote that lacks the awaited commit, such as an old fork, is not the one that was pushed to.
    const pushedTo = heads.filter((head) => this.isAncestor(this.awaited, head));
    return pushedTo.length > 0 && pushedTo.every((head) => this.isAncestor(commit, head));
  }

  private checkedOutHeads(): string[] {
    const head =
      this.git("rev-parse", "--verify", "@{upstream}") ?? this.git("rev-parse", "--verify", "HEAD");
    return head ? [head.trim()] : [];
  }

  /** The name comes from the cluster, so it is compared here and never given to Git. */
  private headsNamed(name: string): string[] {
    const refs = this.git("for-each-ref", "--format=%(refname)", "refs/remotes", "refs/heads", "refs/tags");
    const all = refs?.split("\n") ?? [];
    const remote = all.filter((ref) => /^refs\/remotes\/[^/]+\/(.*)$/.exec(ref)?.[1] === name);
    return remote.length > 0
      ? remote
      : all.filter((ref) => ref.replace(/^refs\/(heads|tags)\//, "") === name);
  }

  private isAncestor(earlier: string, later: string): boolean {
    return this.git("merge-base", "--is-ancestor", earlier, later) !== undefined;
  }

  /** Returns Git's output, or undefined if it fails. A Git that has hung once is not asked again. */
  private git(...args: string[]): string | undefined {
    return this.answers.getOrInsertComputed(args.join(" "), () => {
      const { env, clock } = this.host;
      const program = Bun.which("git", { PATH: env.PATH ?? "" });
      if (!program || this.hasHung) return undefined;
      const { success, stdout, exitedDueToTimeout } = Bun.spawnSync([program, ...args], {
        env: { ...env, GIT_NO_LAZY_FETCH: "1", GIT_TERMINAL_PROMPT: "0" },
        stderr: "ignore",
        timeout: Math.min(GIT_LIMIT_MS, Math.max(GIT_GRACE_MS, this.endsAt - clock.now())),
        killSignal: "SIGKILL",
      });
      this.hasHung = exitedDueToTimeout === true;
      return success ? stdout.toString() : undefined;
    });
  }
}
