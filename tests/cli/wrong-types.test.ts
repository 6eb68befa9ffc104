// An API server enforces types, and a file does not: a wrong one is the file's fault, and is named as such.
import { expect, test } from "bun:test";
import { listOf, runHere } from "../support/in-process.ts";
import { recording } from "../support/objects.ts";
import { seededRandom } from "../support/random.ts";

const RUNS = Number(process.env.FUZZ_RUNS ?? 120);
const WRONG = [null, 7, "text", true, [], [7], [null], {}, { key: 7 }];

function fieldsOf(value: unknown): [object, string][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value)
    .filter(([key]) => key !== "fieldsV1")
    .flatMap(([key, inner]): [object, string][] => [[value, key], ...fieldsOf(inner)]);
}

test.each([
  ["fleet/v0.16.1/secret-corrupted.json", "bundle/secret-corrupted"],
  ["fleet/v0.16.1/stalls/partition-held.json", "bundle/canary"],
  ["fleet/v0.16.1/stalls/commit-not-applied.json", "gitrepo/repo"],
  ["helm-controller/v0.17.7/secret-corrupted.json", "helmchart/web"],
  ["helm-controller/v0.15.5/stale-key.json", "helmchart/web"],
  ["field/not-ready.json", "gitrepo/shop"],
  ["field/helmop-not-accepted.json", "helmop/metrics"],
  ["field/no-cluster-matches.json", "clustergroup/north-sites"],
  ["field/abort-policy.json", "helmchart/ingress"],
  ["cozystack/v1.6.2/stale-hash.json", "cozystack"],
])("a field of the wrong type in %s is never an internal error", async (path, target) => {
  const crashes = new Set();
  for (let seed = 0; seed < RUNS; seed++) {
    const random = seededRandom(seed);
    const pick = <T>(items: T[]) => items[Math.floor(random() * items.length)];
    const objects = recording(path);
    const object = pick(objects);
    const [parent, key] = pick(fieldsOf(object));
    parent[key] = pick(WRONG);
    for (const command of [["heal", "--dry-run"], ["inspect", target], ["status"]]) {
      const { stderr } = await runHere([...command, "--stuck-after=0s", "-f", "-"], {
        stdin: listOf(objects),
      });
      if (stderr.includes("internal error"))
        crashes.add(`${object.kind} ${key}=${JSON.stringify(parent[key])}: ${stderr}`);
    }
  }
  expect([...crashes]).toEqual([]);
});
