import { expect } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Compares with `tests/golden/NAME.golden`, which `npm test -- --update` rewrites. */
export function expectGolden(name: string, text: string) {
  const path = join(import.meta.dir, "../golden", `${name}.golden`);
  if (process.env.UPDATE_GOLDEN) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  expect(text).toBe(readFileSync(path, "utf8"));
}

/** A run as it would look in a terminal. */
export const transcript = (args: string[], { code, stdout, stderr }) =>
  `$ kubectl fleetdoctor ${args.join(" ")}\n${stdout}${stderr}[exit ${code}]\n\n`;
