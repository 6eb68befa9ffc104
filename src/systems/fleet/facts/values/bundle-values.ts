// Checks a Bundle's values Secret against the Bundle's hash, and looks for data that fits it.

import { type Recall, type SecretData, VALUES_FILE_KEY } from "#analysis/analyzer.ts";
import { Sealed } from "#analysis/sensitive.ts";
import type { Secret } from "#kube/objects.ts";
import type { Snapshot } from "#store/store.ts";
import { BUNDLE_VALUES_KEY, type Bundle } from "../../objects.ts";
import { VALUES_SECRETS } from "../../read/sources.ts";
import { presenceOf, secretFacts } from "../object-facts.ts";
import type { BundleValuesFacts, ValuesSource } from "../types.ts";
import type { CandidatePool } from "./candidates.ts";
import { type Half, hashBundleValues, parseHalf, toHalf } from "./values-hash.ts";

type Guess = { source: ValuesSource; data: SecretData };

export function assessBundleValues(
  snapshot: Snapshot,
  bundle: Bundle,
  pool: CandidatePool,
  recall: Recall,
): BundleValuesFacts {
  const recordedHash = bundle.spec.valuesHash;
  const secret = snapshot.get(VALUES_SECRETS, bundle.metadata);
  const found = recordedHash
    ? guesses(bundle, secret, pool, recall).find(({ data }) => hashBundleValues(data) === recordedHash)
    : undefined;
  return {
    recordedHash,
    secret: secret
      ? secretFacts(secret, hashBundleValues(secret.data ?? {}), bundle)
      : { state: presenceOf(snapshot, VALUES_SECRETS, bundle.metadata) },
    source: found?.source,
    // A Secret that merely shares the name of a Bundle without a hash is none of our business.
    sealed: new Sealed({ bundle, secret: recordedHash ? secret : undefined, proven: found?.data }),
  };
}

function* guesses(
  bundle: Bundle,
  secret: Secret | undefined,
  pool: CandidatePool,
  recall: Recall,
): Generator<Guess> {
  const present = secret?.data ?? {};
  yield { source: "live", data: present };
  const targetNames = new Set(bundle.spec.targets?.map((target) => target.name));
  const ofTargets = Object.fromEntries(Object.entries(present).filter(([key]) => targetNames.has(key)));
  function* withOwnValues(source: ValuesSource, half: Half): Generator<Guess> {
    yield { source, data: { ...ofTargets, [BUNDLE_VALUES_KEY]: half } };
    yield { source, data: { [BUNDLE_VALUES_KEY]: half } };
  }
  yield* withOwnValues("live", toHalf(parseHalf(present[BUNDLE_VALUES_KEY])));
  // Without target values or templates, a deployment's half is the Bundle's own.
  for (const half of pool.commonHalves()) yield* withOwnValues("sibling", half);
  for (const { source, data } of recall(bundle.metadata, [bundle.metadata.uid, secret?.metadata.uid])) {
    if (source === "file") yield* withOwnValues(source, toHalf(parseHalf(data[VALUES_FILE_KEY])));
    else yield { source, data };
  }
}
