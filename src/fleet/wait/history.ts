// What the local clone knows of two commits. It is only read, and nothing is fetched.

import type { Env } from "#host.ts";
import { COMMIT_HASH } from "#systems/fleet/api/names.ts";

/**
 * How another commit stands to the awaited one. `apart` is neither before it nor known to contain it, and
 * `unknown` could be either.
 */
export type Relation = "contains" | "earlier" | "apart" | "unknown";

export class History {
  private readonly known: Map<string, Relation> = new Map();

  constructor(
    readonly awaited: string,
    private readonly env: Env,
  ) {}

  relationOf(commit: string): Relation {
    if (commit.startsWith(this.awaited)) return "contains";
    // It is a label's value, which anyone with rights on the Bundle can write.
    return COMMIT_HASH.test(commit)
      ? this.known.getOrInsertComputed(commit, () => this.ask(commit))
      : "unknown";
  }

  private ask(commit: string): Relation {
    const awaited = this.git("cat-file", "commit", this.awaited);
    if (awaited === undefined) return "unknown";
    const isAncestor = (a: string, b: string): boolean =>
      this.git("merge-base", "--is-ancestor", a, b) !== undefined;
    if (isAncestor(this.awaited, commit)) return "contains";
    // A shallow clone still has the names of the parents.
    const [header = ""] = awaited.split("\n\n");
    if (header.includes(`\nparent ${commit}`) || isAncestor(commit, this.awaited)) return "earlier";
    return this.git("rev-parse", "--is-shallow-repository")?.trim() === "false" ? "apart" : "unknown";
  }

  private git(...args: string[]): string | undefined {
    const program = Bun.which("git", { PATH: this.env.PATH ?? "" });
    if (!program) return undefined;
    const env = { ...this.env, GIT_NO_LAZY_FETCH: "1", GIT_TERMINAL_PROMPT: "0" };
    const { success, stdout } = Bun.spawnSync([program, ...args], { env, stderr: "ignore" });
    return success ? stdout.toString() : undefined;
  }
}
