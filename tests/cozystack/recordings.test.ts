import { describe, expect, test } from "bun:test";
import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { nudgeReason } from "#systems/cozystack/checks/repair-choice.ts";
import { find, offline, outcomes, writeDump } from "../helm-controller/dumps.ts";
import { run, scratchFolder } from "../support/binary.ts";
import { runHere } from "../support/in-process.ts";
import { fixture, recording } from "../support/objects.ts";
import { HASHES } from "./known-hashes.ts";

const load = (file: string) => recording(`cozystack/${file}.json`);
/** Reads the file itself, as parsing it here would round its one huge integer. */
const onFile = (file: string, ...args: string[]) =>
  runHere([...args, "-f", fixture(`cozystack/${file}.json`), "-o", "json"]);
const diagnoses = ({ findings }) => findings.map(({ code, repair }) => `${code} ${repair.action}`);

const NUDGE = "config-hash-stale nudge";
const REHASH = "config-hash-stale rehash";
const UNDELIVERED = "config-change-undelivered restart";

describe("recordings of the real controller", () => {
  test.concurrent.each([
    ["v1.6.2/healthy", "A", "match", []],
    ["v1.6.2/stale-hash", "B", "mismatch", [REHASH]],
    ["v1.6.2/annotation-missing", "A", "mismatch", [NUDGE]],
    ["v1.6.2/workload-missing", "A", "unknown", []],
    ["v1.6.2/release-annotation-only", "A", "match", [UNDELIVERED]],
    ["v1.6.2/other-variant-written", "A", "mismatch", [NUDGE]],
    ["v1.6.2/healthy-huge-integer", "C", "match", []],
    ["commit-02d0404/healthy", "E", "match", []],
    ["commit-02d0404/stale-hash", "F", "mismatch", [REHASH]],
    ["commit-02d0404/annotation-missing", "E", "mismatch", [NUDGE]],
    ["commit-02d0404/workload-missing", "E", "unknown", []],
    ["commit-02d0404/release-annotation-only", "G", "match", []],
    ["commit-02d0404/release-annotation-missed", "G", "mismatch", [REHASH]],
    ["commit-02d0404/first-release-annotation-missed", "H", "unknown", [UNDELIVERED]],
    ["v0.41.11/healthy", "I", "match", []],
    ["v0.41.11/stale-hash", "J", "mismatch", [REHASH]],
    ["v0.41.11/annotation-missing", "I", "mismatch", [NUDGE]],
    ["v0.41.11/workload-missing", "I", "unknown", []],
    ["v0.41.11/healthy-deployment", "I", "match", []],
    ["v0.41.11/workload-kind-mismatch", "I", "mismatch", [REHASH]],
  ])("%s gives hash %s and its truth", async (file, hash, verdict, truth) => {
    const [report, hashed] = await Promise.all([onFile(file, "diagnose"), onFile(file, "hash")]);
    expect(diagnoses(report.json)).toEqual(truth);
    expect([report.code, hashed.code]).toEqual(verdict === "mismatch" ? [1, 1] : [0, 0]);
    const [row] = hashed.json.hashes;
    expect(row.verdict).toBe(verdict);
    if (file.startsWith("v")) expect(row.computed).toBe(HASHES[hash]);
    else expect(row.candidates).toEqual([expect.any(String), HASHES[hash]]);
  });

  test.concurrent("no definitions and no hash is normal", async () => {
    const { json, code } = await onFile("v1.6.2/no-definitions", "diagnose");
    expect([json.findings, code]).toEqual([[], 0]);
  });

  test.concurrent("a snapshot gives the same answers", async () => {
    const snapshot = join(scratchFolder(), "snapshot.json");
    writeFileSync(
      snapshot,
      (await run(["snapshot", "-f", fixture("cozystack/v1.6.2/stale-hash.json")])).stdout,
    );
    for (const command of [["diagnose"], ["hash"], ["inspect", "cozystack"]]) {
      const direct = await onFile("v1.6.2/stale-hash", ...command);
      expect(direct.stdout).toContain(HASHES.B);
      expect((await run([...command, "-f", snapshot, "-o", "json"])).json).toEqual(direct.json);
    }
  });
});

describe("a release that we do not know", () => {
  test.concurrent("--cozystack-hash settles what the image tag cannot", async () => {
    const { json } = await onFile(
      "commit-02d0404/first-release-annotation-missed",
      "hash",
      "--cozystack-hash=annotations",
    );
    expect(json.hashes).toMatchObject([{ verdict: "mismatch", computed: HASHES.H }]);
  });

  test.concurrent("without it, we write no hash", async () => {
    const plan = async (...flags) =>
      outcomes((await onFile("commit-02d0404/stale-hash", "heal", "--dry-run", ...flags)).json);
    expect([await plan(), await plan("--cozystack-hash=annotations")]).toEqual([
      ["rehash skipped"],
      ["rehash planned"],
    ]);
  });

  test.concurrent("a stated variant does not overrule the controller's own write", async () => {
    const items = load("commit-02d0404/healthy");
    find(items, "Deployment", "cozystack-controller").metadata.managedFields[0].time = "2026-12-25T15:00:00Z";
    const heal = () => offline(["heal", "--dry-run", "--cozystack-hash=spec"], items);
    expect(outcomes(await heal())).toEqual(["nudge planned"]);
    const { systems } = (await run(["snapshot", "-f", writeDump(items)])).json;
    const { facts } = systems.find(({ name }) => name === "cozystack");
    items[0].metadata.annotations["fleetdoctor/nudged"] =
      `${nudgeReason(facts.workload, facts)} 2026-12-25T14:30:00Z`;
    expect((await heal()).repairs).toMatchObject([
      { action: "rehash", outcome: "skipped", reason: expect.stringContaining("other variant") },
    ]);
  });

  test.concurrent("a field that we do not know makes the hash unknown; a known release drops it", async () => {
    const verdicts = ["commit-02d0404/stale-hash", "v1.6.2/healthy"].map(async (file) => {
      const items = load(file);
      items[0].spec.credentials = { secret: "name" };
      return (await offline("hash", items)).hashes[0].verdict;
    });
    expect(await Promise.all(verdicts)).toEqual(["unknown", "match"]);
  });

  test.concurrent("a hash that its running controller wrote after the last change may be a new format", async () => {
    const items = load("commit-02d0404/healthy");
    find(items, "Deployment", "cozystack-api").spec.template.metadata.annotations[
      "cozystack.io/config-hash"
    ] = HASHES.D;
    items[0].metadata.managedFields[0].time = "2026-12-25T14:19:00Z";
    find(items, "Deployment", "cozystack-controller").metadata.managedFields[0].time = "2026-12-25T15:00:00Z";
    expect((await offline("hash", items)).hashes).toMatchObject([
      { verdict: "unknown", note: expect.stringContaining("format") },
    ]);
  });
});

describe("layouts that were read from source and never run", () => {
  const APPLICATION = '"application":{"kind":"","openAPISchema":"","plural":"","singular":""}';
  const CHART =
    '"release":{"chart":{"name":"","sourceRef":{"kind":"","name":"","namespace":""}},"prefix":"p-"}';
  const REST = '"secrets":{"include":[{"resourceNames":["a"]}]},"services":{},"ingresses":{}';

  function demo(tag: string) {
    const items = load("v1.6.2/healthy").filter(({ kind }) => kind === "Deployment");
    for (const { spec } of items) spec.template.spec.containers[0].image = `example.com/cozystack:${tag}`;
    const kind = tag.startsWith("v0") ? "CozystackResourceDefinition" : "ApplicationDefinition";
    const spec = {
      release: { prefix: "p-", waitStrategy: "legacy" },
      secrets: { include: [{ resourceNames: ["a"] }] },
    };
    const metadata = { name: "demo", namespace: tag.startsWith("v0.36") ? "cozy-system" : undefined };
    return [...items, { apiVersion: "cozystack.io/v1alpha1", kind, metadata, spec }];
  }

  test.concurrent.each([
    ["v0.36.2", `${APPLICATION},${CHART}`, "unknown"],
    ["v0.37.0-alpha.2", `${APPLICATION},${CHART},"secrets":{"include":[{}]}`, "mismatch"],
    ["v0.37.0", `${APPLICATION},${CHART},${REST}`, "mismatch"],
    ["v1.6.0-rc.4", `${APPLICATION},"release":{"chartRef":null,"prefix":"p-"},${REST}`, "mismatch"],
  ])("%s", async (tag, spec, verdict) => {
    const computed = createHash("sha256").update(`[{"name":"demo","spec":{${spec}}}]`).digest("hex");
    expect((await offline("hash", demo(tag))).hashes).toMatchObject([{ computed, verdict }]);
  });

  test.concurrent("v0.35 has no hash", async () => {
    expect(await offline("hash", demo("v0.35.5"))).toMatchObject({ hashes: [], code: 0 });
  });
});

test.concurrent("a dump from within a running controller's quiet period is not stale", async () => {
  const items = load("v1.6.2/stale-hash");
  const controller = find(items, "Deployment", "cozystack-controller");
  controller.spec.replicas = controller.status.availableReplicas = 1;
  expect((await offline("diagnose", items)).findings).toEqual([]);
  controller.metadata.managedFields[0].time = "2026-12-25T14:17:30Z";
  expect(diagnoses(await offline("diagnose", items))).toEqual([NUDGE]);
});

test.concurrent("the nudge goes to a definition without HelmReleases", async () => {
  const labels = { "apps.cozystack.io/application.kind": "Lantern" };
  const release = {
    apiVersion: "helm.toolkit.fluxcd.io/v2",
    kind: "HelmRelease",
    metadata: { namespace: "tenant", name: "porch", labels },
  };
  const plan = async (...extra) =>
    (await run(["heal", "--dry-run", "-f", writeDump([...load("v1.6.2/annotation-missing"), ...extra])]))
      .stdout;
  expect(await plan()).toContain("annotate ApplicationDefinition lantern");
  expect(await plan(release)).toContain("annotate ApplicationDefinition odd-text");
});

test.concurrent("a release annotation has been delivered once every Pod is newer", async () => {
  const pod = (name: string, creationTimestamp: string) => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { namespace: "cozy-system", name, creationTimestamp, labels: { app: "cozystack-api" } },
  });
  const items = [...load("v1.6.2/release-annotation-only"), pod("new", "2026-12-25T14:18:00Z")];
  expect(diagnoses(await offline("diagnose", items))).toEqual([]);
  expect(diagnoses(await offline("diagnose", [...items, pod("old", "2026-12-25T14:17:31Z")]))).toEqual([
    UNDELIVERED,
  ]);
});

describe("nothing rolls the Pods while a release annotation would stop them", () => {
  test.concurrent.each([
    ["v1.6.2/stale-hash", "helm-install-timeout", "15", "rehash skipped"],
    ["v1.6.2/stale-hash", "helm-install-timeout", "9999999h", "rehash skipped"],
    ["v1.6.2/stale-hash", "helm-install-timeout", "1h0.5m", "rehash planned"],
    ["v1.6.2/stale-hash", "helm-install-disable-wait", " TRUE ", "rehash planned"],
    ["v1.6.2/annotation-missing", "helm-install-disable-wait", "yes", "nudge skipped"],
    ["v1.6.2/release-annotation-only", "helm-upgrade-timeout", "5us", "restart skipped"],
    ["v0.41.11/stale-hash", "helm-install-timeout", "unread by this release", "rehash planned"],
  ])("%s with %s: %j", async (file, key, value, outcome) => {
    const items = load(file);
    items[0].metadata.annotations[`release.cozystack.io/${key}`] = value;
    expect(outcomes(await offline(["heal", "--dry-run", "--allow=restart"], items))).toEqual([outcome]);
  });
});
