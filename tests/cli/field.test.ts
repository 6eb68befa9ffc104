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
};

const CASES = Object.entries<Case>(JSON.parse(readFileSync(fixture("field/expected.json"), "utf8")));

test.each(CASES)(
  "%s gets the right diagnosis",
  async (file, { object, mentions, never = [], severity, args = [] }) => {
    const { json, stdout } = await run(["-f", fixture(`field/${file}`), "-o", "json", ...args]);
    const counted = json.findings.filter((found) =>
      severity ? found.severity === severity : found.severity !== "info",
    );
    expect(counted).toMatchObject(object ? [{ object }] : []);
    const text = JSON.stringify(counted).toLowerCase();
    for (const word of mentions) expect(text).toContain(word.toLowerCase());
    for (const word of never) expect(text).not.toContain(word);
    expect(stdout).not.toContain("made-up-");
  },
);

test.each(CASES)(
  "a snapshot of %s gives the same report, by the --stuck-after that it was taken with",
  async (file, { args = [] }) => {
    const input = ["-f", fixture(`field/${file}`), ...args];
    const { stdout: snapshot } = await runHere(["snapshot", ...input]);
    expect(snapshot).not.toContain("made-up-");

    expect(withoutFileFlags(await runHere(["-f", "-", "-ojson"], { stdin: snapshot }))).toEqual(
      withoutFileFlags(await runHere([...input, "-ojson"])),
    );
  },
);
