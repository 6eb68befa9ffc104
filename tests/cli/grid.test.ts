import { expect, test } from "bun:test";
import { ERROR_NAMES } from "#analysis/errors/catalogue.ts";
import { CATALOGUE } from "#systems/index.ts";
import { declaredCures, isCureRun } from "../../scripts/docs/cures-run.ts";
import { onDump } from "../support/in-process.ts";
import { GRID } from "./grid.ts";

async function raisedBy(objects) {
  const { findings } = await onDump(objects, "--stuck-after=0s", "--all-secrets", ...(objects.flags ?? []));
  const isCure = ({ command, edit }) => edit || (command && !command.includes("--show-messages"));
  const uncured = findings.filter(
    ({ severity, evidence, next }) => severity !== "info" && !evidence.writeLoop && !next.some(isCure),
  );
  expect(uncured).toEqual([]);
  return findings.flatMap(({ code, evidence }) => [code, `${code}/${evidence.cause}`]);
}

test("the grid has a row for every code and cause, and no other", () => {
  const names = CATALOGUE.flatMap(({ code, causes = {} }) => [
    code,
    ...Object.keys(causes).map((cause) => `${code}/${cause}`),
  ]);
  expect(Object.keys(GRID).sort()).toEqual(names.sort());
});

test.each(Object.entries(GRID))("%s", async (name, [raising, sparing]) => {
  expect(await raisedBy(raising())).toContain(name);
  expect(await raisedBy(sparing())).not.toContain(name);
});

test("a cure is marked as not run, unless a test beside the real controller declares that it runs it", () => {
  const cures = CATALOGUE.flatMap(({ code, untested, causes }) =>
    causes
      ? Object.values(causes).map((cause) => ({ ...cause, name: `${code}/${cause.name}` }))
      : { name: code, untested },
  );
  const wronglyMarked = cures.filter(({ name, untested }) => Boolean(untested) === isCureRun(name));
  expect(wronglyMarked.map(({ name }) => name)).toEqual([]);
});

test("each declared cure is of a finding and an error that exist", () => {
  const isKnown = ([name, error = "unknown"]: string[]) => name in GRID && ERROR_NAMES.includes(error);
  expect(declaredCures().filter((one) => !isKnown(one.split(":")))).toEqual([]);
});
