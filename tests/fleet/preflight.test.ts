import { describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { parseYaml } from "#encoding/yaml.ts";
import { run, scratchFolder } from "../support/binary.ts";
import { listOf, runHere } from "../support/in-process.ts";
import { base64, fixture, recording } from "../support/objects.ts";

const recorded = (name: string) => fixture(`fleet/v0.16.1/${name}`);
const SETTINGS = { kind: "ConfigMap", name: "moved-settings" };

test.each([
  [
    "label-removed",
    "preflight/cluster-before",
    0,
    { verdict: "update", labelsRemoved: ["tier"], overwrites: [] },
    [],
  ],
  [
    "path-renamed",
    "preflight/cluster-before",
    0,
    { verdict: "create", overwrites: [SETTINGS], overlaps: [] },
    ["moved-old"],
  ],
  ["path-renamed", "preflight/cluster-after-rename", 0, { verdict: "unchanged" }, []],
  [
    "onto-helmop",
    "healthy-helmop",
    1,
    { verdict: "refused", reason: expect.stringContaining("already exists") },
    [],
  ],
  [
    "onto-deleting",
    "stuck-deleting",
    1,
    { verdict: "refused", reason: expect.stringContaining("is being deleted") },
    [],
  ],
])("%s against %s is what the real apply did", async (...row) => {
  const [input, against, code, bundle, deleted] = row;
  const result = await run([
    "preflight",
    "-f",
    recorded(`preflight/${input}.yaml`),
    "--against",
    recorded(`${against}.json`),
    "-o",
    "json",
  ]);
  expect(result.json).toMatchObject({ bundles: [bundle], deleted });
  expect(result.code).toBe(code);
});

/** The recorded rename, with the new Bundle or the live one changed first. */
async function preflight(
  change,
  { input = "path-renamed", against = "preflight/cluster-before", flags = [] } = {},
) {
  const incoming = parseYaml(readFileSync(recorded(`preflight/${input}.yaml`), "utf8"));
  const objects = recording(`fleet/v0.16.1/${against}.json`);
  change(
    incoming,
    objects.find(({ kind }) => kind === "Bundle"),
    objects,
  );
  const dump = join(scratchFolder(), "dump.json");
  writeFileSync(dump, listOf(objects));
  const { json, code } = await runHere(["preflight", "-f", "-", "--against", dump, "-o", "json", ...flags], {
    stdin: JSON.stringify(incoming),
  });
  return { ...json.bundles[0], ...json, code };
}

describe("an overlap that Fleet would not notice", () => {
  const file = ({ spec }) => spec.resources[0];
  const prefix = (bundle, text: string) =>
    Object.assign(file(bundle), { content: text + file(bundle).content });

  test.each([
    ["other-file", (incoming) => Object.assign(file(incoming), { name: "renamed.yaml" })],
    [
      "encoded",
      (incoming) =>
        Object.assign(file(incoming), { encoding: "base64", content: base64(file(incoming).content) }),
    ],
    [
      "encoded",
      (_, live) =>
        Object.assign(file(live), {
          encoding: "base64+gz",
          content: gzipSync(file(live).content).toString("base64"),
        }),
    ],
    ["not-first-document", (incoming) => prefix(incoming, "kind: Service\nmetadata: {name: first}\n---\n")],
    ["not-first-document", (incoming) => prefix(incoming, "{{- if .Values.on }}\n")],
    [
      "other-bundle",
      (_, live) => Object.assign(live.metadata.labels, { "fleet.cattle.io/repo-name": "theirs" }),
    ],
    [
      "old-fleet",
      (_, __, objects) =>
        Object.assign(objects.find(({ kind }) => kind === "Deployment").spec.template.spec.containers[0], {
          image: "rancher/fleet:v0.14.2",
        }),
    ],
  ])("%s", async (reason, change) => {
    expect(await preflight(change, { flags: ["--fail-on=warning"] })).toMatchObject({
      overwrites: [],
      overlaps: [
        {
          ...SETTINGS,
          namespace: "apps",
          bundle: "fleet-default/moved-old",
          clusters: ["fleet-default/edge-1"],
          reason,
        },
      ],
      code: 1,
    });
  });

  test.each([
    [
      "cluster",
      (incoming) =>
        Object.assign(incoming.spec, { targets: [{ clusterName: "edge-2" }], targetRestrictions: [] }),
    ],
    ["namespace", (incoming) => Object.assign(incoming.spec, { defaultNamespace: "elsewhere" })],
  ])("is none in another %s", async (_, change) => {
    const { overlaps } = await preflight(
      (incoming) => change(incoming) && Object.assign(file(incoming), { name: "renamed.yaml" }),
    );
    expect(overlaps).toEqual([]);
  });
});

test("a templated name is compared as Fleet does", async () => {
  const template = ({ spec }, name: string) =>
    Object.assign(spec.resources[0], { content: `kind: ConfigMap\nmetadata:\n  name: {{ ${name} }}-x\n` });
  expect(
    (await preflight((incoming, live) => template(incoming, ".A") && template(live, ".B"))).overwrites,
  ).toEqual([{ kind: "ConfigMap", name: "TEMPLATED-x" }]);
});

test("a deletion names the releases that go with it, and needs to know the repository", async () => {
  const unlabel = (incoming) => Object.assign(incoming.metadata, { labels: {} });
  expect((await preflight(unlabel)).unchecked).toContainEqual(expect.objectContaining({ what: "deletions" }));
  expect((await preflight(unlabel, { flags: ["--repo=moved"] })).deletions).toMatchObject([
    { releases: [{ cluster: "fleet-default/edge-1", release: "apps/moved-old" }] },
  ]);
});

test("narrowed targets name the releases that would be uninstalled", async () => {
  const { uninstalls } = await preflight(
    (incoming) => Object.assign(incoming.spec, { targetRestrictions: [{ clusterName: "edge-2" }] }),
    { input: "label-removed" },
  );
  expect(uninstalls).toMatchObject([{ cluster: "fleet-default/edge-1" }]);
});

describe("an OCI-stored Bundle", () => {
  const toOci = (live) =>
    Object.assign(live.spec, {
      resources: undefined,
      contentsId: `s-${live.status.resourcesSha256Sum}`.slice(0, 63),
    });

  test("that is being deleted is refused", async () => {
    expect(
      (await preflight((_, live) => toOci(live), { input: "onto-deleting", against: "stuck-deleting" }))
        .verdict,
    ).toBe("refused");
  });

  test.each([
    [3, "unchanged"],
    [5, "update"],
  ])("is compared by its hashes: replicas %d is %s", async (replicas, verdict) => {
    const change = (incoming, live) => {
      toOci(live);
      live.metadata.deletionTimestamp = undefined;
      incoming.metadata.labels = live.metadata.labels;
      incoming.spec.helm.values.replicas = replicas;
    };
    expect((await preflight(change, { input: "onto-deleting", against: "stuck-deleting" })).verdict).toBe(
      verdict,
    );
  });
});
