import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { run, scratchFolder } from "../support/binary.ts";
import { recording } from "../support/objects.ts";
import { at, find, offline, series, without, withoutManagedFields, writeDump } from "./dumps.ts";

const load = (file: string) => recording(`helm-controller/${file}.json`);
const thrashIn = ({ findings }) => findings.find(({ code }) => code === "helm-job-thrash");
const thrashOf = async (...dumps) => thrashIn(await offline("diagnose", ...dumps));
const burst = () => [1, 2, 3].map((n) => without(load(`v0.15.5/thrash-${n}`), "Event"));

/** Changes the chart's version `index` times, the last at this second, as the controller would follow it. */
function editVersion(items, index: number, second: number) {
  const { metadata } = find(items, "HelmChart");
  metadata.generation += index + 1;
  metadata.managedFields.find(({ manager }) => manager === "kubectl").time = at(second);
  find(items, "Job").spec.template.spec.containers[0].args = ["install", "--version", `2.${index % 2}`];
}

describe("finding thrash", () => {
  test.concurrent("one dump shows it in the Job's Events", async () => {
    expect((await thrashOf(load("v0.15.5/thrash-3"))).evidence).toMatchObject({
      cause: "key-order",
      replacements: 6,
      perMinute: 60,
      failurePolicy: "reinstall",
    });
  });

  test.concurrent("several dumps in order show it without Events or managedFields", async () => {
    const thrash = await thrashOf(...burst().map(withoutManagedFields));
    expect(thrash).toMatchObject({ severity: "error", evidence: { cause: "key-order", replacements: 2 } });
  });

  test.concurrent("so do several snapshot files", async () => {
    const files = burst().map(async (items) => {
      const path = join(scratchFolder(), "snapshot.json");
      writeFileSync(path, (await run(["snapshot", "-f", writeDump(items)])).stdout);
      return ["-f", path];
    });
    const { json } = await run(["diagnose", "-o", "json", ...(await Promise.all(files)).flat()]);
    expect(thrashIn(json).evidence).toMatchObject({ cause: "key-order", replacements: 2 });
  });

  test.concurrent("two quick Jobs after a failover count, though the Job before them left no trace", async () => {
    const lease = {
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata: { namespace: "kube-system", name: "rke2" },
      spec: { acquireTime: at(0) },
    };
    const thrash = await thrashOf(...series("v0.15.5/thrash-1", [4, 7], (items) => items.push(lease)));
    expect(thrash.message).toContain("4s after a controller start or failover");
  });
});

describe("causes", () => {
  test.concurrent("a release without the hash label", async () => {
    const thrash = await thrashOf(...[1, 2].map((n) => load(`v0.17.7/unlabelled-release-loop-${n}`)));
    expect(thrash).toMatchObject({ severity: "error", evidence: { cause: "unlabelled-release" } });
    expect(JSON.stringify(thrash)).not.toMatch(/random order|stringData/);
  });

  const loop = () => [1, 2].map((n) => load(`v0.17.7/unlabelled-release-loop-${n}`));

  test.concurrent("the same, where the Job is ahead of the records that were read", async () => {
    const dumps = loop().map((items) => items.filter(({ metadata }) => !metadata.name.endsWith(".v2")));
    expect((await thrashOf(...dumps)).evidence.cause).toBe("unlabelled-release");
  });

  test.concurrent("the same, which has settled once a run has labelled its revision", async () => {
    const dumps = loop();
    find(dumps[1], "Job").status = { conditions: [{ type: "Complete", status: "True" }] };
    expect((await thrashOf(...dumps)).severity).toBe("error");
    const record = structuredClone(find(dumps[1], "Secret", "sh.helm.release.v1.reports.v2"));
    Object.assign(record.metadata, { name: "sh.helm.release.v1.reports.v3", uid: "third" });
    Object.assign(record.metadata.labels, { version: "3", "helmcharts.helm.cattle.io/configHash": "A1" });
    expect((await thrashOf(dumps[0], [...dumps[1], record])).severity).toBe("info");
  });

  test.concurrent("rival controllers, with the field that they flip", async () => {
    const dumps = series("v0.15.8/secret-corrupted", [0, 5, 10], (items, index) => {
      find(items, "Job").spec.template.spec.containers[0].image = `klipper-helm:${index % 2}`;
    });
    expect((await thrashOf(...dumps)).evidence).toMatchObject({
      cause: "rival-controllers",
      flippingFields: ["image"],
    });
  });

  test.concurrent("key order, though one edit set the burst off", async () => {
    const dumps = series(
      "v0.15.5/thrash-1",
      [0, 10, 12, 14],
      (items, i) => i > 0 && editVersion(items, 0, 10),
    );
    expect((await thrashOf(...dumps)).evidence.cause).toBe("key-order");
  });

  test.concurrent("a source that keeps being edited", async () => {
    const dumps = series("v0.15.8/secret-corrupted", [0, 10, 20, 30, 40, 50], (items, i) =>
      editVersion(items, i, 10 * i),
    );
    const { cause, editedSources } = (await thrashOf(...dumps)).evidence;
    expect([cause, editedSources]).toEqual(["edited-source", [expect.stringMatching(/^HelmChart .*web$/)]]);
  });

  test.concurrent("a config that overrides the chart's abort is called out", async () => {
    const dumps = series("v0.17.7/secret-corrupted", [0, 5, 10], (items) => {
      find(items, "HelmChart").spec.failurePolicy = "abort";
    });
    expect((await thrashOf(...dumps)).impact).toContain("overrides the chart's abort");
  });
});

describe("no thrash", () => {
  const edits = () =>
    series("v0.15.8/secret-corrupted", [0, 20, 40], (items, i) => editVersion(items, i, 20 * i));

  test.concurrent("a person edits the chart three times in a minute", async () => {
    expect(await thrashOf(...edits())).toBeUndefined();
    expect(await thrashOf(...edits().map(withoutManagedFields))).toBeUndefined();
  });

  test.concurrent("a config is added and deleted again, which only the values Secret remembers", async () => {
    const dumps = series("v0.15.5/secret-corrupted", [0, 20], (items, index) => {
      find(items, "Job").spec.template.metadata.annotations["helmcharts.helm.cattle.io/configHash"] += index;
    });
    expect(await thrashOf(...dumps)).toBeDefined();
    find(dumps[1], "Secret").metadata.managedFields[0].time = at(20);
    expect(await thrashOf(...dumps)).toBeUndefined();
  });

  test.concurrent("one replacement, as after an upgrade of the controller", async () => {
    expect(await thrashOf(...burst().slice(0, 2))).toBeUndefined();
  });

  test.concurrent("replacements that are far apart", async () => {
    expect(await thrashOf(...series("v0.15.8/secret-corrupted", [0, 600, 1200]))).toBeUndefined();
  });

  test.concurrent("the Events are of an earlier chart of that name", async () => {
    const items = load("v0.15.5/thrash-3");
    find(items, "HelmChart").metadata.creationTimestamp = find(items, "Job").metadata.creationTimestamp;
    expect(await thrashOf(items)).toBeUndefined();
  });
});
