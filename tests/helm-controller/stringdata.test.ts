import { describe, expect, test } from "bun:test";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { decodeApplied, isAbridgementOf } from "#systems/stringdata/applied.ts";
import { base64, recording } from "../support/objects.ts";
import { brief, find, offline } from "./dumps.ts";

const APPLIED = "objectset.rio.cattle.io/applied";
const SEEDED = { seed: 20240105, numRuns: 300 };
const encode = (bytes) => gzipSync(bytes).toString("base64").replace(/=+$/, "");
const writers = () => recording("helm-controller/stringdata-writers.json");

describe("the applied annotation", () => {
  test("decodes to the object, gzipped or plain", () => {
    const property = fc.property(fc.dictionary(fc.string(), fc.jsonValue()), (object) => {
      const json = JSON.stringify(object);
      expect([decodeApplied(encode(json)), decodeApplied(json)]).toEqual([
        JSON.parse(json),
        JSON.parse(json),
      ]);
    });
    fc.assert(property, SEEDED);
  });

  test("when damaged, gives nothing or the very object, and never an error", () => {
    const annotation = find(recording("helm-controller/v0.15.5/thrash-1.json"), "Secret").metadata
      .annotations[APPLIED];
    const original = decodeApplied(annotation);
    expect(Object.keys(original.stringData)).toHaveLength(3);
    const position = fc.nat(annotation.length);
    const property = fc.property(position, position, fc.string({ unit: "binary" }), (from, length, junk) => {
      const damaged = annotation.slice(0, from) + junk + annotation.slice(from + length);
      expect([undefined, original]).toContainEqual(decodeApplied(damaged));
    });
    fc.assert(property, SEEDED);
  });

  test("is not inflated beyond the size of any real object", () => {
    const padded = (mebibytes: number) => encode(`{"a":1${" ".repeat(mebibytes * 2 ** 20)}}`);
    expect([decodeApplied(padded(3)), decodeApplied(padded(5))]).toEqual([{ a: 1 }, undefined]);
  });

  test("agrees with a string that was cut to 64 bytes, even inside a character", () => {
    const property = fc.property(fc.string({ unit: "grapheme", maxLength: 60, size: "max" }), (text) => {
      const cut = Buffer.from(text).subarray(0, 64).toString();
      expect(isAbridgementOf({ text: cut }, { text })).toBe(true);
      expect(isAbridgementOf({ text: cut }, { text, added: 1 })).toBe(false);
    });
    fc.assert(property, SEEDED);
    expect(isAbridgementOf("short", "short and longer")).toBe(false);
  });
});

describe("stringdata-writer", () => {
  test.concurrent("--all-secrets finds both kinds of apply, with the key that lingers", async () => {
    const report = await offline(["diagnose", "--all-secrets"], writers());
    expect(brief(report)).toEqual([
      "warning stringdata-writer applied-client-side",
      "warning stringdata-writer applied-server-side",
    ]);
    expect(report.findings.map(({ evidence }) => [evidence.writer, evidence.lingering])).toEqual([
      ["kubectl apply", ["colour"]],
      ["server-side apply", ["colour"]],
    ]);
    expect(JSON.stringify(report)).not.toMatch(new RegExp(`alice|green|${base64("alice")}`));
  });

  test.concurrent("a key that another manager owns does not linger", async () => {
    const items = writers();
    for (const { metadata } of items)
      metadata.managedFields.push({ manager: "other", fieldsV1: { "f:data": { "f:colour": {} } } });
    expect(brief(await offline(["diagnose", "--all-secrets"], items))).toEqual([
      "info stringdata-writer applied-client-side",
      "info stringdata-writer applied-server-side",
    ]);
  });

  test.concurrent("wrangler's is a write loop", async () => {
    const { findings } = await offline(
      ["diagnose", "--all-secrets"],
      [find(recording("helm-controller/v0.15.5/thrash-1.json"), "Secret")],
    );
    expect(findings).toMatchObject([
      { severity: "warning", evidence: { writer: "wrangler", writeLoop: true, lingering: [] } },
    ]);
  });

  test.concurrent("by default, only the Secrets that a chart uses are looked at", async () => {
    const items = recording("helm-controller/v0.17.7/healthy.json");
    const chart = find(items, "HelmChart", "plain");
    chart.spec.authSecret = { name: "applied-server-side" };
    const secrets = writers();
    for (const { metadata } of secrets) metadata.namespace = chart.metadata.namespace;
    const report = await offline(["diagnose", "helmchart/plain"], [...items, ...secrets]);
    expect(brief(report)).toEqual(["warning stringdata-writer applied-server-side"]);
  });
});
