import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { run } from "./binary.ts";
import { fixture } from "./objects.ts";

type Case = {
  command: string;
  right: string;
  exit?: number[];
  has?: string[];
  lacks?: string[];
  by_line?: boolean;
};

/** Runs each command of a folder's expected.json there. `has` and `lacks` are regular expressions. */
export function testCases(folder: string, env: Record<string, string> = {}) {
  const cases = Object.entries<Case>(JSON.parse(readFileSync(fixture(`${folder}/expected.json`), "utf8")));
  for (const [name, { command, right, exit, has = [], lacks = [], by_line }] of cases)
    test(`${name}: ${right}`, async () => {
      const { code, stdout, stderr } = await run(command.split(" "), { cwd: fixture(folder), env });
      const text = by_line ? stdout + stderr : (stdout + stderr).replace(/\s+/g, " ");
      for (const pattern of has) expect(text).toMatch(new RegExp(pattern, "im"));
      for (const pattern of lacks) expect(text).not.toMatch(new RegExp(pattern, "im"));
      if (exit) expect(code, text).toBeOneOf(exit);
    });
}
