// What the walk of a chart's Job has found, in the terms of helm-controller's own causes.

import type { Explanation } from "#analysis/errors/explain.ts";
import { type MaskContext, namesOf, wordsOf } from "#analysis/errors/mask.ts";
import { fromBase64 } from "#encoding/digest.ts";
import { type ObjectRef, POD } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import type { Trouble, Walk } from "#workloads/types.ts";
import { SECRETS } from "../sources/index.ts";
import { type Chain, usedSecretsOf } from "./chain.ts";

/** Only a snapshot before version 4 has a `summary` and an explanation. Later ones have the whole walk. */
export type PodTrouble = Explanation & {
  cause: "unschedulable" | "crashing" | "not-starting";
  summary?: string;
};

export function podFactsOf(walk: Walk | undefined): { object: ObjectRef; trouble?: PodTrouble } | undefined {
  if (!walk?.pod) return undefined;
  const { object, pod: name, trouble } = walk;
  return {
    object: { ...object, kind: POD.kind, name },
    trouble: trouble?.pod ? { cause: causeOf(trouble) } : undefined,
  };
}

function causeOf({ cause }: Trouble): PodTrouble["cause"] {
  if (cause === "unschedulable") return cause;
  return cause === "crash" || cause === "out-of-memory" ? "crashing" : "not-starting";
}

/** Helm's error can quote any of the values that its Job is given. */
export function maskContextOf(store: Store, chain: Chain): MaskContext {
  const { chart, config } = chain;
  const { metadata, spec } = chart;
  const secrets = usedSecretsOf(chain).flatMap((name) => Object.values(store.get(SECRETS, name)?.data ?? {}));
  const ofSpecs = [spec, config?.spec].map((one) => [one?.valuesContent, one?.values, one?.set]);
  return {
    names: [namesOf([metadata.namespace, metadata.name, spec.targetNamespace, spec.version])],
    values: [wordsOf([ofSpecs, secrets.map((text) => fromBase64(text).toString())])],
  };
}
