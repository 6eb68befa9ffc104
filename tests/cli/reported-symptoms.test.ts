// Symptoms from public reports, restaged. expected.json names each report, and the right answer.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { run } from "../support/binary.ts";
import { runHere, withoutFileFlags } from "../support/in-process.ts";
import { fixture } from "../support/objects.ts";

type Case = {
  object: { kind: string; name: string } | null;
  mentions: string[];
  never?: string[];
  severity?: string;
  args?: string[];
  /** The steps must have all the words of one of these. */
  cure?: string[][];
};

const CASES = ["reported-symptoms", "reported-cures"].flatMap((folder) =>
  Object.entries<Case>(JSON.parse(readFileSync(fixture(`${folder}/expected.json`), "utf8"))).map(
    ([file, one]) => [`${folder}/${file}`, one] as const,
  ),
);

test.each(CASES)(
  "%s gets the right diagnosis",
  async (file, { object, mentions, never = [], severity, args = [], cure }) => {
    const { json, stdout } = await run(["-f", fixture(file), "-o", "json", ...args]);
    const counted = json.findings.filter((found) =>
      severity ? found.severity === severity : found.severity !== "info",
    );
    // A fault that holds up another object, or strikes several at once, has a finding on each.
    expect(cure ? counted.slice(0, 1) : counted).toMatchObject(object ? [{ object }] : []);
    const steps = JSON.stringify(counted[0]?.next ?? []).toLowerCase();
    if (cure?.length)
      expect(
        cure.some((words) => words.every((word) => steps.includes(word))),
        steps,
      ).toBeTrue();
    const text = JSON.stringify(counted).toLowerCase();
    for (const word of mentions) expect(text).toContain(word.toLowerCase());
    for (const word of never) expect(text).not.toContain(word);
    expect(stdout).not.toContain("made-up-");
  },
);

test.each(CASES)(
  "a snapshot of %s gives the same report, by the --stuck-after that it was taken with",
  async (file, { args = [] }) => {
    const input = ["-f", fixture(file), ...args];
    const { stdout: snapshot } = await runHere(["snapshot", ...input]);
    expect(snapshot).not.toContain("made-up-");

    expect(withoutFileFlags(await runHere(["-f", "-", "-ojson"], { stdin: snapshot }))).toEqual(
      withoutFileFlags(await runHere([...input, "-ojson"])),
    );
  },
);
