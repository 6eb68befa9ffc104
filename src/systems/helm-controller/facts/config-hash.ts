// Mirrors hashObjects in helm-controller's pkg/controllers/chart/chart.go, through all its eras.

import { sha256 } from "#encoding/digest.ts";
import { compareBytes } from "#encoding/go-json.ts";
import type { Era } from "../versions.ts";
import { ERAS } from "../versions.ts";
import type { Chain } from "./chain.ts";
import { type ExpectedKey, expectedKeys, fromStored, toStored } from "./expected-keys.ts";

type Entry = [key: string, value: string];

/** The stored bytes to assume for a key made from the field `values`; undefined leaves the key out. */
export type StoredValues = (expected: ExpectedKey) => string | undefined;

/** Every hash that a controller of this era could write for today's sources. */
export function configHashes(chain: Chain, era: Era, storedValues: StoredValues): string[] {
  const bodies = bodiesOf(chain, era, storedValues);
  return preamblesOf(chain, era).flatMap((preamble) =>
    bodies.map((body) => `SHA256=${sha256(preamble, ...body).toUpperCase()}`),
  );
}

function preamblesOf({ lastJob: job }: Chain, era: Era): string[] {
  if (!ERAS[era].hashesPodTemplate) return [""];
  const backoffLimit = ERAS[era].hashesBackoffLimit ? (job?.backoffLimit ?? "") : "";
  return job?.template?.texts.map((text) => `${backoffLimit}${text}`) ?? [];
}

/** The values come from the chart and its config, never from the live values Secret. */
function bodiesOf(chain: Chain, era: Era, storedValues: StoredValues): string[][] {
  const { chart, management, hashedSecrets } = chain;
  if (ERAS[era].hashesPodTemplate && management === "uninstalling") return [[]];
  const content = chart.spec.chartContent
    ? [`${chart.metadata.name}.tgz.base64`, chart.spec.chartContent]
    : [];
  const values = expectedKeys(chain, era).flatMap((expected): Entry[] => {
    const stored =
      expected.field === "values" ? storedValues(expected) : toStored(String(expected.source), era);
    return stored === undefined
      ? []
      : [[expected.key, ERAS[era].hasRandomOrder ? fromStored(stored, era) : stored]];
  });
  const secrets = ERAS[era].projectsKeys
    ? hashedSecrets.flatMap(({ secret }) => sorted(Object.entries(secret?.data ?? {})))
    : [];
  const orders = ERAS[era].hasRandomOrder ? permutations(sorted(values)) : [sorted(values)];
  return orders.map((order) => [...content, ...order.flat(), ...secrets.flat()]);
}

function sorted(entries: Entry[]): Entry[] {
  return entries.toSorted(([a], [b]) => compareBytes(a, b));
}

/** There are at most three keys, and so six orders. */
function permutations<T>(items: T[]): T[][] {
  if (items.length <= 1) return [items];
  return items.flatMap((first, i) => permutations(items.toSpliced(i, 1)).map((rest) => [first, ...rest]));
}
