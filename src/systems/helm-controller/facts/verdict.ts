import type { HashRow } from "#analysis/view.ts";
import type { Store } from "#store/store.ts";
import { CONFIGS, SECRETS } from "../sources/index.ts";
import type { Era } from "../versions.ts";
import { ERAS } from "../versions.ts";
import { type Chain, isInexact } from "./chain.ts";
import { configHashes } from "./config-hash.ts";
import { narrowByRecord, possibleEras } from "./era.ts";
import { expectedKeys, isCurrent } from "./expected-keys.ts";

export type HashComparison = Pick<HashRow, "recorded" | "computed" | "verdict" | "note"> & {
  eras: Era[];
  /** These hashes are right for today's sources. There are several where the order of keys is random. */
  valid: string[];
  /** False if the chart may have a HelmChartConfig that we have not seen. */
  areSourcesKnown: boolean;
};

type Outcome = Pick<HashComparison, "verdict" | "computed" | "note">;

/** Compares the Job's hash with today's sources. Whatever cannot be reproduced gives `unknown`. */
export function compareHash(store: Store, chain: Chain): HashComparison {
  const recorded = chain.job?.hash ?? null;
  const hashesIn = (era: Era): string[] => configHashes(chain, era, ({ key }) => chain.values?.data?.[key]);
  const possible = possibleEras(chain);
  const fitting = possible.filter((era) => recorded !== null && hashesIn(era).includes(recorded));
  const eras = narrowByRecord(fitting.length > 0 ? fitting : possible, chain);
  const valid = eras[0] ? hashesIn(eras[0]) : [];
  const areSourcesKnown = fitting.length > 0 || isConfigKnown(store, chain);
  const doubt = areSourcesKnown ? doubtAboutInputs(store, chain, eras) : "its HelmChartConfig was not read";
  const outcome = fitting.length > 0 ? whenFitting(chain, eras) : whenDiffering(chain, doubt, valid);
  return { ...outcome, recorded, eras, valid, areSourcesKnown };
}

/** The hash was made with the live bytes of each `values` key, so it fits only if those are today's. */
function whenFitting(chain: Chain, eras: Era[]): Outcome {
  const outdated =
    chain.management === "managed" && !isInexact(chain) ? outdatedValuesKey(chain, eras) : undefined;
  if (!outdated) return { verdict: "match", computed: chain.job?.hash ?? null };
  const note = doubtAboutJob(chain);
  if (note) return { verdict: "unknown", computed: null, note };
  return { verdict: "mismatch", computed: null, note: `the Job's hash covers an earlier ${outdated}` };
}

function whenDiffering(chain: Chain, inputDoubt: string | undefined, [likeliest]: string[]): Outcome {
  const note = doubtAboutJob(chain) ?? inputDoubt;
  const computed = inputDoubt ? null : (likeliest ?? null);
  return { verdict: note ? "unknown" : "mismatch", computed, note };
}

function doubtAboutJob({ job, management }: Chain): string | undefined {
  if (management !== "managed") return `the chart is ${management}`;
  if (!job) return "no Job was seen";
  if (!job.hash) return "the Job has no configHash";
  return job.state === "leaving" ? "the Job is being replaced" : undefined;
}

function doubtAboutInputs(store: Store, chain: Chain, eras: Era[]): string | undefined {
  const [era] = eras;
  if (!era) return "the Job is not like that of any known release of helm-controller";
  if (isInexact(chain)) return "the support bundle has rewritten some of what was hashed";
  if (chain.job?.template?.isAsSent === false)
    return "the Job's pod template may not be the one that was hashed";
  const unread = chain.hashedSecrets.find(
    ({ name, secret }) => !secret && (store.origin === "dump" || !store.isAbsent(SECRETS, name)),
  );
  if (unread && ERAS[era].projectsKeys) return `Secret ${unread.name.name} was not read`;
  const foreign = expectedKeys(chain, era).find(
    ({ field, key }) => field === "values" && !chain.values?.appliedKeys?.includes(key),
  );
  const lost = outdatedValuesKey(chain, eras) ?? foreign?.key;
  return lost && `the controller's own bytes for ${lost} are not known`;
}

function outdatedValuesKey(chain: Chain, [era]: Era[]): string | undefined {
  if (!era) return undefined;
  return expectedKeys(chain, era).find(
    (expected) =>
      expected.field === "values" && !isCurrent(expected, chain.values?.data?.[expected.key], era),
  )?.key;
}

/** A dump with no HelmChartConfig at all may have left them out. The keys in use show whether it matters. */
function isConfigKnown(store: Store, { chart, config, job, values }: Chain): boolean {
  if (config || store.isAbsent(CONFIGS, chart.metadata)) return true;
  const mounted = job?.valuesVolume === "projected" ? job.projections.map(({ path }) => path) : undefined;
  const inUse = mounted ?? (values && Object.keys(values.data ?? {}));
  return store.origin === "dump" && inUse?.some((name) => name.includes("HelmChartConfig")) === false;
}
