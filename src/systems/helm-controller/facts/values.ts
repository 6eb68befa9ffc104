import { Sensitive } from "#analysis/sensitive.ts";
import { type LastWrite, lastWrite } from "#kube/metadata.ts";
import { type Metadata, type ObjectRef, refOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { OBJECT_SET, ownedName } from "../api/objects.ts";
import { CHARTS, CONFIG_MAPS, type DataObject } from "../sources/index.ts";
import type { Era } from "../versions.ts";
import { ERAS } from "../versions.ts";
import { type Chain, isInexact } from "./chain.ts";
import { configHashes } from "./config-hash.ts";
import { VALUES_SECRET_TYPE } from "./era.ts";
import {
  driftingPaths,
  type ExpectedKey,
  expectedKeys,
  faithfulText,
  fromStored,
  imitatedText,
  isCurrent,
  type KeyOrigin,
  toStored,
} from "./expected-keys.ts";
import type { HashComparison } from "./verdict.ts";

export type KeyFacts = KeyOrigin & {
  key: string;
  state: "current" | "differs" | "missing";
  paths?: string[];
};

/** The object `chart-values-NAME`, against what the controller would write today. */
export type ValuesFacts = {
  object: ObjectRef;
  /** `unjudged`: it need not exist, or what it should hold is not known. */
  state: "present" | "missing" | "unread" | "unjudged";
  resourceVersion?: string;
  lastWrite?: LastWrite;
  expected: KeyFacts[];
  stale: { key: string; isRead: boolean }[];
  contents?: Sensitive<Contents>;
};

type Contents = {
  /** The live object or, if it is missing, an empty one as the controller would make it. */
  object: DataObject;
  /** The `data` to write for each expected key that is not current. */
  repairs: Record<string, string>;
  texts: Record<string, string>;
};

export function valuesFacts(store: Store, chain: Chain, verdict: HashComparison): ValuesFacts {
  const { values, valuesName, valuesSource } = chain;
  const [era] = verdict.eras;
  const seen = {
    object: refOf(valuesSource.resource.kind, valuesName),
    resourceVersion: values?.metadata.resourceVersion,
    lastWrite: values && lastWrite(values.metadata),
  };
  const keys = era ? expectedKeys(chain, era) : [];
  const state = stateOf(store, chain, keys);
  if (!era || !verdict.areSourcesKnown || state === "unjudged")
    return { ...seen, state: state === "unread" ? state : "unjudged", expected: [], stale: [] };
  return {
    ...seen,
    state,
    expected: keys.map((expected) => keyFacts(expected, values?.data?.[expected.key], era)),
    stale: staleKeys(chain, keys, era),
    contents: new Sensitive(contentsOf(chain, keys, era)),
  };
}

function stateOf(store: Store, chain: Chain, keys: ExpectedKey[]): ValuesFacts["state"] {
  if (chain.management !== "managed" || isInexact(chain)) return "unjudged";
  if (chain.values) return "present";
  // With no Job either, the controller has not got to the chart yet, or the chart is another's.
  if (!chain.job) return "unjudged";
  if (store.origin === "cluster" || store.list(chain.valuesSource).length > 0)
    return store.isAbsent(chain.valuesSource, chain.valuesName) ? "missing" : "unread";
  // A dump whose only Secret is empty looks like one whose Secrets were redacted, and is read as such.
  if (keys.length === 0) return "unjudged";
  return isWholeDumpOfOneChart(store, chain) ? "missing" : "unread";
}

function keyFacts(expected: ExpectedKey, stored: string | undefined, era: Era): KeyFacts {
  const { kind, field, key } = expected;
  if (stored === undefined) return { kind, field, key, state: "missing" };
  if (isCurrent(expected, stored, era)) return { kind, field, key, state: "current" };
  return { kind, field, key, state: "differs", paths: driftingPaths(expected, stored, era) };
}

function staleKeys(
  { values, valuesName, lastJob }: Chain,
  expected: ExpectedKey[],
  era: Era,
): ValuesFacts["stale"] {
  // A Pod cannot start without a key that its Job names. The controller drops both together.
  const named = lastJob?.projections.filter(({ secret }) => secret === valuesName.name) ?? [];
  const needed = new Set([...expected, ...named].map(({ key }) => key));
  return Object.keys(values?.data ?? {})
    .filter((key) => !needed.has(key))
    .map((key) => ({ key, isRead: !ERAS[era].projectsKeys && /^[^.].*\.yaml$|^ca-file\.pem$/.test(key) }));
}

function contentsOf(chain: Chain, expected: ExpectedKey[], era: Era): Contents {
  const data = chain.values?.data ?? {};
  const damaged = expected.filter((key) => !isCurrent(key, data[key.key], era));
  const imitate = (key: ExpectedKey): string | undefined =>
    damaged.some((other) => other.key === key.key) ? toStored(imitatedText(key), era) : data[key.key];
  // Bytes that give the Job's hash are the controller's own, and keep that hash checkable.
  const isImitationExact =
    damaged.length > 0 && configHashes(chain, era, imitate).includes(chain.job?.hash ?? "");
  const textOf = isImitationExact ? imitatedText : faithfulText;
  return {
    object: chain.values ?? emptyValuesObject(chain, era),
    repairs: Object.fromEntries(damaged.map((key) => [key.key, toStored(textOf(key), era)])),
    texts: Object.fromEntries(Object.entries(data).map(([key, stored]) => [key, fromStored(stored, era)])),
  };
}

/** It takes the Job's marks of ownership, so that it goes when the chart does. */
function emptyValuesObject({ valuesName, job }: Chain, era: Era): DataObject {
  const { labels = {}, annotations, ownerReferences }: Partial<Metadata> = job?.metadata ?? {};
  const marks = Object.fromEntries(Object.entries(labels).filter(([key]) => key.startsWith(OBJECT_SET)));
  const metadata = { ...valuesName, labels: marks, annotations, ownerReferences };
  if (ERAS[era].usesConfigMap) return { metadata };
  return { metadata, type: ERAS[era].projectsKeys ? VALUES_SECRET_TYPE : "Opaque" };
}

/**
 * People leave Secrets out of dumps, so absence from one counts only if it holds others. But a dump of a
 * single chart, complete down to its content ConfigMap, would have no other.
 */
function isWholeDumpOfOneChart(store: Store, { chart }: Chain): boolean {
  const content = store.get(CONFIG_MAPS, ownedName(chart.metadata, "chart-content"));
  return content !== undefined && store.list(CHARTS).length === 1;
}
