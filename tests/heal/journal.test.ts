import { expect, test } from "bun:test";
import { appendFileSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { SECRET } from "#kube/objects.ts";
import { FileJournal } from "#repair/journal/file-journal.ts";
import { JournalFolder, MAX_FOLDER_BYTES, MAX_RUNS } from "#repair/journal/folder.ts";
import { systemClock } from "#support/clock.ts";
import { scratchFolder } from "../support/binary.ts";

const entry = (text = "") => ({
  object: { kind: "Secret", name: "s" },
  code: null,
  action: "restore",
  changes: [{ resource: SECRET, name: "s", before: { data: { text } }, after: { data: {} } }],
});
const oldRun = (index: number) => `20200101-000000-${index.toString(16).padStart(4, "0")}`;

async function recorded(folder: JournalFolder, entries, rotates = false) {
  const journal = new FileJournal(folder, { server: "https://a" }, { clock: systemClock, rotates });
  for (const one of entries) await journal.record(one);
  await journal.close();
  return journal.run;
}

test("a line torn by a crash loses nothing before it", async () => {
  const folder = new JournalFolder(scratchFolder());
  const run = await recorded(folder, [entry("one"), entry("two")]);
  appendFileSync(folder.fileOf(run), '{"entry":3,"obj');
  expect(folder.read(run).entries).toMatchObject([entry("one"), entry("two")]);
});

test("a journal of a later version is refused by name", () => {
  const folder = new JournalFolder(scratchFolder());
  writeFileSync(folder.fileOf(oldRun(1)), '{"journal":4}\n');
  expect(() => folder.read(oldRun(1))).toThrow("upgrade fleetdoctor");
});

test("the oldest runs go beyond the limits of size and number, and nothing else does", async () => {
  const folder = new JournalFolder(scratchFolder());
  writeFileSync(`${folder.path}/notes.txt`, "mine");
  for (let index = 0; index < MAX_RUNS + 5; index++) writeFileSync(folder.fileOf(oldRun(index)), "");
  await recorded(folder, [entry()]);
  expect([folder.names().length, folder.names()[0]]).toEqual([MAX_RUNS, oldRun(6)]);
  truncateSync(folder.fileOf(oldRun(MAX_RUNS)), MAX_FOLDER_BYTES);
  await recorded(folder, [entry()]);
  expect(folder.names()[0]).toBe(oldRun(MAX_RUNS + 1));
  expect(readdirSync(folder.path)).toContain("notes.txt");
});

test("a watch starts a new run as its journal grows", async () => {
  const folder = new JournalFolder(scratchFolder());
  await recorded(folder, Array(5).fill(entry("x".repeat(1024 ** 2))), true);
  expect(
    folder
      .names()
      .map((name) => folder.read(name).entries.length)
      .sort(),
  ).toEqual([1, 4]);
});

test("one damaged letter in any key of a journal is refused, with the file and the line", async () => {
  const folder = new JournalFolder(scratchFolder());
  const run = await recorded(folder, [
    { ...entry(), changes: [{ ...entry().changes[0], uid: "u", irreversible: true }] },
  ]);
  const text = readFileSync(folder.fileOf(run), "utf8");
  const keys = [...text.matchAll(/"(\w+)":/g)].filter(([, key]) => !["data", "text"].includes(key));
  expect(keys.length).toBeGreaterThan(15);
  for (const { index } of keys) {
    writeFileSync(folder.fileOf(run), `${text.slice(0, index + 1)}X${text.slice(index + 2)}`);
    expect(() => folder.read(run)).toThrow(new RegExp(`${run}.jsonl: line [12] is damaged at`));
  }
});
