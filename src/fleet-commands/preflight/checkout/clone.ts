// Reads the user's Git clone, and copies it as a job would clone it. Git gets an index and an object folder of ours,
// so nothing is written to the clone.

import { cpSync, existsSync, lstatSync, mkdirSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import type { Env } from "#host.ts";
import { UserError } from "#support/errors.ts";

/** The files of one commit, or of the working tree, under `root`. Each path has forward slashes. */
export type Copy = { root: string; files: string[] };

const [SYMLINK, SUBMODULE] = ["120000", "160000"];

export const isInside = (root: string, path: string): boolean => {
  const way = relative(root, path);
  return !/^\.\.(?:[/\\]|$)/.test(way) && !isAbsolute(way);
};

export class Clone {
  readonly root: string;
  /** The files that Git does not track yet. They are part of the working tree's copy. */
  untracked: string[] = [];
  private readonly program: string;
  private readonly own: Env;

  /** `scratch` is a private folder for this clone alone. */
  constructor(
    folder: string,
    private readonly scratch: string,
    private readonly env: Env,
  ) {
    const program = Bun.which("git", { PATH: env.PATH ?? "" });
    if (!program) throw new UserError("git is not on PATH, and preflight needs it to read a checkout");
    if (!existsSync(folder) || !lstatSync(realpathSync(folder)).isDirectory())
      throw new UserError(`${folder} is not a folder; give a Git checkout, or a file with -f`);
    [this.program, this.root, this.own] = [program, folder, {}];
    const paths = ["--show-toplevel", "--git-path", "objects", "--git-path", "index"];
    const [root = "", objects = "", index = ""] = this.git(["rev-parse", ...paths])
      .split("\n")
      .map((path) => resolve(realpathSync(folder), path));
    this.root = root;
    mkdirSync(join(scratch, "objects"), { recursive: true });
    // With the clone's own index, Git reads only the files that have changed. It needs the index's time to
    // see an edit that was made in the same second and kept the size.
    if (existsSync(index)) cpSync(index, join(scratch, "index"), { preserveTimestamps: true });
    this.own = {
      GIT_INDEX_FILE: join(scratch, "index"),
      GIT_OBJECT_DIRECTORY: join(scratch, "objects"),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects),
    };
  }

  /** Each remote's URL, both as it is configured and as `insteadOf` rewrites it. */
  remotes(): string[] {
    const lines =
      this.git(["remote", "-v"]) + (this.tryGit(["config", "--get-regexp", "^remote\\..*\\.url$"]) ?? "");
    return lines
      .split("\n")
      .flatMap((line) => /^\S+\s+(.+?)(?: \((?:fetch|push)\).*)?$/.exec(line)?.[1] ?? []);
  }

  get branch(): string | undefined {
    return this.tryGit(["symbolic-ref", "--quiet", "--short", "HEAD"])?.trim();
  }

  commitOf(ref: string): string | undefined {
    return this.tryGit(["rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`])?.trim();
  }

  /** The branch that a ref such as `origin/main` names. */
  branchOf(ref: string): string | undefined {
    const full = this.tryGit([
      "rev-parse",
      "--verify",
      "--quiet",
      "--symbolic-full-name",
      "--end-of-options",
      ref,
    ]);
    return /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(full ?? "")?.[1];
  }

  /** Where HEAD left the branch, and how many commits ago. A remote's branch counts before the local one. */
  forkFrom(branch: string): { commit: string; distance: number } | undefined {
    const refs = this.git(["for-each-ref", "--format=%(refname)", "refs/remotes", "refs/heads"]).split("\n");
    const ref = refs.findLast((one) => one.replace(/^refs\/(?:heads|remotes\/[^/]+)\//, "") === branch);
    const commit = ref && this.tryGit(["merge-base", "HEAD", ref])?.trim();
    return commit
      ? { commit, distance: Number(this.git(["rev-list", "--count", `${commit}..HEAD`])) }
      : undefined;
  }

  /** Has every uncommitted change. It leaves out `excluded`, and an empty untracked file such as this run's output. */
  copyWorkingTree(root: string, excluded: string[] = []): Copy {
    const own = new Set(excluded.map((path) => resolve(path)));
    this.untracked = this.list(["ls-files", "-z", "--others", "--exclude-standard"]).filter((file) => {
      const path = resolve(this.root, file);
      return !file.endsWith("/") && !own.has(path) && lstatSync(path).size > 0;
    });
    this.git(["add", "--update"]);
    this.git(["update-index", "--add", "-z", "--stdin"], {
      input: this.untracked.map((file) => `${file}\0`).join(""),
    });
    return this.copyIndex(root, {}, (inner, path) => inner.copyWorkingTree(path));
  }

  copyCommit(root: string, commit: string): Copy {
    const env = { GIT_INDEX_FILE: join(this.scratch, "base-index") };
    this.git(["read-tree", commit], { env });
    return this.copyIndex(root, env, (inner, path, id) => inner.copyCommit(path, id));
  }

  /** For after `copyWorkingTree`. */
  changedSince(commit: string): string[] {
    return this.list(["diff-index", "--cached", "--name-only", "-z", "--no-renames", commit]);
  }

  private copyIndex(
    root: string,
    env: Env,
    copyInner: (inner: Clone, path: string, commit: string) => Copy,
  ): Copy {
    mkdirSync(root, { recursive: true });
    // The job clones on Linux, and whole.
    const asJob = ["-c", "core.autocrlf=false", "-c", "core.eol=lf", "-c", "core.sparseCheckout=false"];
    this.git(
      [...asJob, "checkout-index", "--all", "--force", "--ignore-skip-worktree-bits", `--prefix=${root}/`],
      { env },
    );
    const entries = this.list(["ls-files", "-z", "--stage"], env).map(
      (line) => /^(\d+) (\w+) \d\t(.*)$/s.exec(line)?.slice(1) ?? [],
    );
    const files = entries.flatMap(([mode, id = "", file = ""], index) => {
      if (mode === SYMLINK) requireInside(root, file);
      if (mode !== SUBMODULE) return file;
      if (!existsSync(join(this.root, file, ".git")))
        throw new UserError(
          `the submodule ${file} is not checked out; run git submodule update --init --recursive`,
        );
      const inner = new Clone(
        join(this.root, file),
        join(root, "..", `module-${Bun.hash(root + index)}`),
        this.env,
      );
      return copyInner(inner, join(root, file), id).files.map((one) => `${file}/${one}`);
    });
    return { root, files };
  }

  private list(args: string[], env?: Env): string[] {
    return this.git(args, { env }).split("\0").filter(Boolean);
  }

  private tryGit(args: string[]): string | undefined {
    const { success, stdout } = this.spawn(args, {});
    return success ? stdout.toString() : undefined;
  }

  private git(args: string[], options: { env?: Env; input?: string } = {}): string {
    const { success, stdout, stderr } = this.spawn(args, options);
    if (!success)
      throw new UserError(
        `cannot read the checkout ${this.root}: ${stderr.toString().trim().split("\n")[0]}`,
      );
    return stdout.toString();
  }

  private spawn(
    args: string[],
    { env, input = "" }: { env?: Env; input?: string },
  ): Bun.SyncSubprocess<"pipe", "pipe"> {
    const settings = ["core.splitIndex=false", "core.fsmonitor=false", `core.hooksPath=${this.scratch}`];
    return Bun.spawnSync([this.program, ...settings.flatMap((one) => ["-c", one]), ...args], {
      cwd: this.root,
      env: { ...this.env, GIT_TERMINAL_PROMPT: "0", ...this.own, ...env },
      stdin: Buffer.from(input),
      stdout: "pipe",
      stderr: "pipe",
    });
  }
}

/** Fleet's CLI follows a link, so a change could have it bundle any file of this machine. */
function requireInside(root: string, file: string): void {
  const path = join(root, file);
  if (!lstatSync(path).isSymbolicLink()) return;
  const target = existsSync(path) ? realpathSync(path) : resolve(dirname(path), readlinkSync(path));
  if (!isInside(root, target))
    throw new UserError(`${file} is a link that leads out of the checkout, which a job cannot follow`);
}
