// Finds a finding as an operator would, and carries out its steps as they are printed.

import { expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { type operator, scratchFolder, shellOf } from "./binary.ts";
import { namesOf, noteFollowed } from "./declared-cures.ts";
import { eventually } from "./wait.ts";

type User = ReturnType<typeof operator>;
const GIT_AUTHOR = {
  GIT_AUTHOR_NAME: "test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

type Choice = {
  /** Only the steps whose command or edit matches. */
  only?: RegExp;
  /** What the operator puts in the place of the words in capitals. */
  fill?: Record<string, string>;
  /** What the person at the editor of `kubectl edit` does, as a script for sed. */
  editor?: string;
  commit?(edit: { file?: string; bundles: string[]; yaml: string }): Promise<unknown>;
  /** The clone in which the commands run. Its HEAD is NEW_COMMIT. */
  clone?: string;
};

/** `name` is `CODE`, `CODE/CAUSE` or `CODE/CAUSE:ERROR`. */
export async function findingNamed(user: User, name: string, args: string[]) {
  let last: string;
  const look = async () => {
    const { json, stdout } = await user.run(...args, "--stuck-after=0s", "-ojson");
    last = stdout;
    return json.findings.find((finding) => namesOf(finding).includes(name));
  };
  return eventually(look, `there is a ${name}`).catch((error) => {
    throw new Error(
      `${error.message}: ${JSON.stringify(JSON.parse(last).findings.map(({ message }) => message))}`,
    );
  });
}

export async function follow(
  user: User,
  finding,
  { only = /./, fill = {}, editor, commit, clone }: Choice = {},
) {
  const { next } = finding;
  const env = { ...user.env, ...GIT_AUTHOR, KUBE_EDITOR: `${scratchFolder()}/editor` };
  const headOf = () =>
    clone && Bun.spawnSync(["git", "-C", clone, "rev-parse", "HEAD"]).stdout.toString().trim();
  writeFileSync(env.KUBE_EDITOR, `#!/bin/sh\nsed -i '${editor}' "$1"\n`, { mode: 0o755 });
  const filled = (text: string) =>
    text.replace(/\b[A-Z][A-Z\d_]{2,}\b/g, (word) => (word === "NEW_COMMIT" ? headOf() : fill[word]) ?? word);
  const steps = next.filter(({ command, edit }) => only.test(command ?? edit?.yaml ?? ""));
  expect(steps, JSON.stringify(next)).not.toBeEmpty();
  for (const { command, edit } of steps)
    if (edit) await commit({ ...edit, yaml: filled(edit.yaml) });
    else {
      const { exitCode, stdout, stderr } = await shellOf(
        { env },
        filled(command).replace(/^kubectl fleetdoctor heal/, "$& --yes"),
      )
        .cwd(clone ?? process.cwd())
        .nothrow()
        .quiet();
      expect(exitCode, `${command}\n${stdout}${stderr}`).toBe(0);
    }
  noteFollowed(finding);
}

export async function untilSound(
  user: User,
  args: string[],
  { limitMs = 90_000, toleratesNotes = false } = {},
) {
  let last: unknown;
  const isSound = async () => {
    const { findings, waiting, summary } = (await user.run(...args, "-ojson")).json;
    const left = [...findings.filter(({ severity }) => !toleratesNotes || severity !== "info"), ...waiting];
    last = left.map(({ message }) => message);
    return left.length + summary.unchecked === 0;
  };
  await eventually(isSound, `${args[0]} is sound`, limitMs).catch((error) => {
    throw new Error(`${error.message}: ${JSON.stringify(last)}`);
  });
}
