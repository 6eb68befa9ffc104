// No way of looking turns an object sound that the whole input does not call sound.

import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scanAsAsked } from "#cli/scan-options.ts";
import { progressOf } from "#fleet-commands/wait/progress.ts";
import { scratchFolder } from "../support/binary.ts";
import { generatedEstate, looksDone } from "../support/estates.ts";
import { listOf, runHere, testHost } from "../support/in-process.ts";
import { fixture, recording } from "../support/objects.ts";
import { seededRandom } from "../support/random.ts";

const FOLDER = scratchFolder();
const RECORDINGS = [...new Bun.Glob("{fleet,helm-controller,cozystack}/*/**/*.json").scanSync(fixture(""))]
  .concat(
    ...["reported-symptoms", "object-verdicts"].map((name) => [
      ...new Bun.Glob(`${name}/*.json`).scanSync(fixture("")),
    ]),
  )
  .filter((path) => !/preflight|expected|forbidden|snap-|stale-cluster|edge-|mgmt/.test(path))
  .sort();
const TARGET_KINDS = ["Cluster", "Bundle", "BundleDeployment", "GitRepo", "HelmOp", "HelmChart"];

const idOf = (kind: string, { namespace, name }) => `${kind} ${namespace}/${name}`;
const refId = (ref) => idOf(ref.kind, ref);
const objectId = ({ kind, metadata }) => idOf(kind, metadata);

function saved(name: string, text: string) {
  writeFileSync(join(FOLDER, name), text);
  return ["-f", join(FOLDER, name)];
}

/** A refusal calls nothing sound. */
async function report(...args: string[]) {
  const result = await runHere([...args, "-ojson"]);
  expect(result.stderr).not.toContain("internal error");
  return result.stdout ? { ...result.json, code: result.code } : undefined;
}

async function soundRows(...args: string[]) {
  const { clusters = [], bundles = [] } = (await report("status", ...args)) ?? {};
  const rows = [
    ...clusters.map((row) => [idOf("Cluster", row), row.verdict]),
    ...bundles.map((row) => [idOf("Bundle", row), row.verdict]),
    ...bundles.flatMap(({ deployments = [] }) => deployments.map((row) => [refId(row.object), row.verdict])),
  ];
  return rows.flatMap(([id, verdict]) => (verdict === "sound" ? id : []));
}

const troublesIn = ({ findings, waiting }) => [
  ...findings.filter(({ severity }) => severity !== "info"),
  ...waiting,
];

async function isAllClear(...args: string[]) {
  const found = await report("diagnose", ...args);
  return (
    found?.code === 0 && troublesIn(found).length === 0 && !found.summary.unchecked && !found.summary.ignored
  );
}

/** `status` lists deployments only under a target. */
async function allSoundRows(objects, input: string[]) {
  const bundles = objects
    .filter(({ kind }) => kind === "Bundle")
    .map(({ metadata }) => `bundle/${metadata.name}`);
  return [
    ...(await soundRows(...input)),
    ...(bundles.length > 0 ? await soundRows(...bundles, ...input) : []),
  ];
}

/** What `wait` would decide, were the dump a cluster. */
async function passesWait({ kind, metadata }, path: string, now: string) {
  const args = { words: [`${kind}/${metadata.name}`], namespace: metadata.namespace, filename: [path], now };
  const [scan] = await scanAsAsked(args, testHost().host);
  return !scan.gaps.some(({ essential }) => essential) && progressOf(scan).blockers.length === 0;
}

/** The objects that turn sound, by the way of looking that did it. */
async function turnedSound(objects, seed: number, older = undefined) {
  const random = seededRandom(seed);
  const some = <T>(items: T[], count: number) => items.toSorted(() => random() - 0.5).slice(0, count);
  const file = saved("whole.json", listOf(objects));
  const now = (await runHere(["snapshot", ...file])).json.takenAt;
  const input = [...file, "--now", now];
  const whole = await report("diagnose", ...input);
  const sound = new Set(await allSoundRows(objects, input));
  const troubled = new Set(troublesIn(whole).map(({ object }) => refId(object)));
  const hasRow = (id: string) => /^(Cluster|Bundle|BundleDeployment) /.test(id);
  const isSound = (id: string) => (hasRow(id) ? sound.has(id) : !troubled.has(id));
  const turned: string[] = [];
  const note = (way: string, ids: string[]) =>
    turned.push(...ids.filter((id) => !isSound(id)).map((id) => `${way}: ${id}`));

  const targets = objects.filter(({ kind }) => TARGET_KINDS.includes(kind));
  const unsound = targets.filter((object) => !isSound(objectId(object)));
  const lookAt = async (target) => {
    const scope = [`${target.kind}/${target.metadata.name}`, "-n", target.metadata.namespace];
    note(`status ${scope}`, await soundRows(...scope, ...input));
    note(`status -n`, await soundRows(...scope.slice(1), ...input));
    if (await isAllClear(...scope, ...input)) note(`diagnose ${scope}`, [objectId(target)]);
    const snapshot = saved("snapshot.json", (await runHere(["snapshot", ...scope, ...input])).stdout);
    note(`snapshot ${scope}`, await allSoundRows(objects, snapshot));
    if (await isAllClear(...snapshot)) note(`diagnose of snapshot ${scope}`, [objectId(target)]);
    // A warning alone, such as of a silent agent that has nothing to do, does not hold `wait` back.
    const isDone = looksDone(objects, objectId(target));
    if (!isDone && hasRow(objectId(target)) && (await passesWait(target, file[1], now)))
      note(`wait ${scope}`, [objectId(target)]);
  };
  for (const target of some(unsound, 3)) await lookAt(target);
  for (const { metadata } of some(
    unsound.filter(({ kind }) => kind === "Cluster"),
    1,
  ))
    for (const label of Object.entries(metadata.labels ?? {}).slice(0, 1))
      note("--cluster-selector", await soundRows("--cluster-selector", label.join("="), ...input));

  const codes = [...new Set(whole.findings.map(({ code }) => code))];
  if (codes.length > 0) note("--ignore", await allSoundRows(objects, [...input, `--ignore=${codes}`]));

  const [kind] = some([...new Set(objects.map((object) => object.kind))], 1);
  for (const leftOut of [
    objects.filter((object) => object.kind === kind),
    ...some(objects, 2).map((one) => [one]),
  ]) {
    const rest = objects.filter((object) => !leftOut.includes(object));
    const rows = await allSoundRows(rest, [...saved("rest.json", listOf(rest)), "--now", now]);
    note(
      `without ${leftOut.map(objectId)}`,
      rows.filter((id) => !looksDone(rest, id)),
    );
  }

  const earlier = saved("older.json", listOf(older ?? objects.map(beforeTrouble)));
  for (const files of [
    [...earlier, ...input],
    [...input, ...earlier],
  ])
    note("an older dump", await allSoundRows(objects, files));
  turned.push(...(await hiddenByAnotherCluster(objects, input, whole)));
  turned.push(...(await hiddenByAccepting(objects, input, some(unsound, 2), note)));
  turned.push(...(await resolvedWithoutCure(objects, now)));
  return turned;
}

const faultsIn = ({ findings }) => findings.filter(({ severity }) => severity === "error");

/** The same names with other UIDs, newer and without the trouble, are another cluster. It must hide nothing. */
async function hiddenByAnotherCluster(objects, input: string[], whole) {
  if (
    objects.some(({ metadata }) => !metadata.uid) ||
    !objects.some(({ kind }) => TARGET_KINDS.includes(kind))
  )
    return [];
  const twin = listOf(objects.map(beforeTrouble))
    .replace(/("uid": ?")/g, "$1twin-")
    .replace(/("creationTimestamp": ?")2026/g, "$12027");
  const both = await report("diagnose", ...input, ...saved("twin.json", twin));
  const shown = new Set(
    both.findings.flatMap(({ object, file }) => (file?.endsWith("whole.json") ? refId(object) : [])),
  );
  return faultsIn(whole).flatMap(({ object }) =>
    shown.has(refId(object)) ? [] : `another cluster: ${refId(object)}`,
  );
}

/** An entry turns nothing sound. One for a cluster hides no fault that stops a Bundle on other clusters too. */
async function hiddenByAccepting(objects, input: string[], targets, note) {
  const accepting = (target: string) =>
    `--accept=${saved("accept.yaml", JSON.stringify([{ target, reason: "Known", until: "2099-01-01" }]))[1]}`;
  for (const { kind, metadata } of targets)
    note("--accept", await allSoundRows(objects, [...input, accepting(`${kind}/${metadata.name}`)]));
  const hidden: string[] = [];
  for (const { object, evidence } of faultsIn(await report("diagnose", ...input))) {
    const siblings = objects.filter(
      ({ kind, metadata }) => kind === object.kind && metadata.name === object.name,
    );
    if (!evidence.freezesBundle || !evidence.cluster || siblings.length < 2) continue;
    const left = await report("diagnose", ...input, accepting(`cluster/${evidence.cluster.split("/")[1]}`));
    if (!faultsIn(left).some((one) => refId(one.object) === refId(object)))
      hidden.push(`--accept: ${refId(object)}`);
  }
  return hidden;
}

const WITHOUT_CURE = {
  "silent agents": ({ kind, status }) =>
    kind === "Cluster" && status?.agent && Object.assign(status.agent, { lastSeen: "2020-01-01T00:00:00Z" }),
  "a pause": ({ kind, spec }) =>
    /^(GitRepo|HelmOp|Bundle|BundleDeployment|HelmRelease)$/.test(kind) &&
    spec &&
    Object.assign(spec, { paused: true, suspend: true }),
};

/** Neither edit mends anything, so `diff` may call no fault resolved. */
async function resolvedWithoutCure(objects, now: string) {
  const resolved: string[] = [];
  const [, before] = saved(
    "before.json",
    (await runHere(["snapshot", ...saved("whole.json", listOf(objects)), "--stuck-after=0s"])).stdout,
  );
  for (const [way, edit] of Object.entries(WITHOUT_CURE)) {
    const later = structuredClone(objects);
    for (const object of later) edit(object);
    const [, after] = saved("after.json", listOf(later));
    const { changes = [] } = (await report("diff", before, after, "--now", now, "--stuck-after=0s")) ?? {};
    for (const { type, object, code } of changes)
      if (type === "fault-resolved") resolved.push(`diff after ${way}: ${code} ${refId(object)}`);
  }
  return resolved;
}

function beforeTrouble({ metadata, ...object }) {
  const resourceVersion = `${Number(metadata.resourceVersion ?? 1) - 1}`;
  const done = {
    ready: true,
    nonModified: true,
    appliedDeploymentID: object.spec?.deploymentID,
    conditions: [],
  };
  const status = metadata.resourceVersion && object.status ? { ...object.status, ...done } : object.status;
  return { ...object, metadata: { ...metadata, resourceVersion }, status };
}

/** All of them, or as many as FUZZ_RUNS asks for, spread evenly. */
const sampleOf = <T>(cases: T[]) =>
  cases.filter(
    (_, index) => index % Math.ceil(cases.length / Number(process.env.FUZZ_RUNS ?? cases.length)) === 0,
  );

test.each(sampleOf(RECORDINGS.map((path, index) => [path, index])))("%s", async (path, seed) => {
  expect(await turnedSound(recording(path), seed)).toEqual([]);
});

test.each(sampleOf(Array.from({ length: 60 }, (_, seed) => seed)))("generated estate %d", async (seed) => {
  const { before, objects } = generatedEstate(seed);
  expect(await turnedSound(objects, seed, before)).toEqual([]);
});

test("an estate is sound before its faults, so the property does not hold for want of sound objects", async () => {
  const { before } = generatedEstate(0);
  const rows = new Set(await allSoundRows(before, saved("healthy.json", listOf(before))));
  expect(rows.size).toBe(before.filter(({ kind }) => TARGET_KINDS.includes(kind)).length);
});
