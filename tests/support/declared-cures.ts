// A test beside a real controller declares the cures that it runs, and fails unless it has followed each one's steps.
// The manual's marks are made from these declarations: scripts/docs/cures-run.ts.

import { expect, test } from "bun:test";

const followed = new Set<string>();

/** A finding of the JSON report answers to each of these names. */
export function namesOf({ code, evidence: { cause, errors = [] } }): string[] {
  const name = cause ? `${code}/${cause}` : code;
  return [code, name, ...errors.map((error) => `${name}:${error}`)];
}

/** `follow` calls it. So does a test that carries out a finding's steps in its own way. */
export function noteFollowed(finding) {
  for (const name of namesOf(finding)) followed.add(name);
}

/** For a release of a controller that cannot have the fault. The test must run the cure beside another. */
export function noteNotApplicable(name: string) {
  followed.add(name);
}

/** Each of `runs` is `CODE`, `CODE/CAUSE` or `CODE/CAUSE:ERROR`. */
export function cure(
  title: string,
  runs: string[],
  body: () => Promise<unknown>,
  { limitMs = Number(process.env.ROUNDS ?? 1) * 300_000, isSkipped = false } = {},
) {
  test.skipIf(isSkipped)(
    `${title} [runs ${runs.join(" ")}]`,
    async () => {
      followed.clear();
      await body();
      expect(
        runs.filter((name) => !followed.has(name)),
        `it followed ${[...followed]}`,
      ).toEqual([]);
    },
    limitMs,
  );
}
