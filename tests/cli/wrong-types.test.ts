// An API server enforces types, and a file does not: a wrong one is the file's fault, and is named as such.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { listOf, runHere } from "../support/in-process.ts";
import { fixture, recording } from "../support/objects.ts";
import { seededRandom } from "../support/random.ts";

const RUNS = Number(process.env.FUZZ_RUNS ?? 120);
const LONG_NUMBER = JSON.rawJSON("123456789012345678901");
const WRONG = [undefined, null, 7, -1, 1e300, LONG_NUMBER, "", "text", true, [], [7], [null], {}, { key: 7 }];

function fieldsOf(value: unknown): [object, string][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value)
    .filter(([key]) => key !== "fieldsV1")
    .flatMap(([key, inner]): [object, string][] => [[value, key], ...fieldsOf(inner)]);
}

/** Changes one field of the input at a time, and gives the internal errors that came of it. */
async function crashesOn(input: string, target: string, rootOf = (document, _pick) => document) {
  const crashes = new Set();
  for (let seed = 0; seed < RUNS; seed++) {
    const random = seededRandom(seed);
    const pick = <T>(items: T[]) => items[Math.floor(random() * items.length)];
    const document = JSON.parse(input);
    const [parent, key] = pick(fieldsOf(rootOf(document, pick)));
    parent[key] = pick(WRONG);
    for (const command of [["heal", "--dry-run"], ["inspect", target], ["status"]]) {
      const { stderr } = await runHere([...command, "--stuck-after=0s", "-f", "-"], {
        stdin: JSON.stringify(document),
      });
      if (stderr.includes("internal error")) crashes.add(`${key}=${JSON.stringify(parent[key])}: ${stderr}`);
    }
  }
  return [...crashes];
}

describe.each([
  ["fleet/v0.16.1/secret-corrupted.json", "bundle/secret-corrupted"],
  ["fleet/v0.16.1/stalls/partition-held.json", "bundle/canary"],
  ["fleet/v0.16.1/stalls/commit-not-applied.json", "gitrepo/repo"],
  ["helm-controller/v0.17.7/secret-corrupted.json", "helmchart/web"],
  ["helm-controller/v0.15.5/stale-key.json", "helmchart/web"],
  ["reported-symptoms/not-ready.json", "gitrepo/shop"],
  ["reported-symptoms/helmop-not-accepted.json", "helmop/metrics"],
  ["reported-symptoms/no-cluster-matches.json", "clustergroup/north-sites"],
  ["reported-symptoms/abort-policy.json", "helmchart/ingress"],
  ["repair-hazards/job-item-no-path.json", "helmchart/web"],
  ["cozystack/v1.6.2/stale-hash.json", "cozystack"],
])("a wrong or missing field is never an internal error: %s", (path, target) => {
  test("in the dump", async () => {
    expect(await crashesOn(listOf(recording(path)), target, ({ items }, pick) => pick(items))).toEqual([]);
  });

  test("in its snapshot", async () => {
    const { stdout } = await runHere(["snapshot", "-f", fixture(path)]);
    expect(await crashesOn(stdout, target)).toEqual([]);
  });
});

test.each(["v1", "v1-with-values", "v2"])("nor is one in the released snapshot %s", async (version) => {
  const text = readFileSync(fixture(`formats/snapshot-${version}.json`), "utf8");
  expect(await crashesOn(text, "cluster/edge-1")).toEqual([]);
});

test.each([
  ["fleet/v0.16.1/secret-corrupted.json"],
  ["helm-controller/v0.17.7/secret-corrupted.json"],
  ["false-alarms-and-all-clears/package-not-ready.json"],
])("a number of 21 digits anywhere in the metadata is no internal error: %s", async (path) => {
  const objects = recording(path);
  const oneOfEachKind = new Map(objects.map((object) => [object.kind, object])).values();
  for (const [parent, key] of oneOfEachKind.flatMap(({ metadata }) => fieldsOf(metadata))) {
    const original = parent[key];
    parent[key] = LONG_NUMBER;
    const { stderr } = await runHere(["heal", "--dry-run", "-f", "-"], { stdin: listOf(objects) });
    expect(stderr, key).not.toContain("internal error");
    parent[key] = original;
  }
});

describe("a time", () => {
  const dump = listOf(recording("accept-and-diff/two-sites-offline.json"));
  const diagnose = (stdin: string) => runHere(["-f", "-", "-owide", "--now=2026-12-25T16:00:00Z"], { stdin });

  test.each(["lastSeen", "creationTimestamp", "lastUpdateTime"])(
    "that is none is named: %s",
    async (field) => {
      const { code, stderr } = await diagnose(
        dump.replace(new RegExp(`"${field}":"[^"]+"`), `"${field}":"2h ago"`),
      );
      expect([code, stderr]).toEqual([2, expect.stringContaining(`${field} must be a time such as`)]);
    },
  );

  test.each([
    ["T", "+02:00"],
    [" ", "+0200"],
  ])("with %j before the hour and the zone %s reads like the same in UTC", async (gap, zone) => {
    const local = dump.replace(/\d{4}-\d\d-\d\dT[\d:]{8}Z/g, (time) =>
      new Date(Date.parse(time) + 2 * 3_600_000).toISOString().replace(".000Z", zone).replace("T", gap),
    );
    const snapshotOf = async (stdin: string) => (await runHere(["snapshot", "-f", "-"], { stdin })).json;
    expect(await snapshotOf(local)).toEqual(await snapshotOf(dump));
  });
});
