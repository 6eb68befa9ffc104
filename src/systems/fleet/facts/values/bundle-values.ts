// Checks a Bundle's values Secret against the Bundle's hash, and looks for data that fits it.

import { Sensitive } from "#analysis/sensitive.ts";
import { type SecretData, VALUES_FILE_KEY, type ValuesProvider } from "#analysis/values-provider.ts";
import type { Secret } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { BUNDLE_VALUES_KEY } from "../../api/names.ts";
import type { Bundle } from "../../api/shapes.ts";
import { decodeValues, type EncodedValues, encodeValues, hashBundleValues } from "../../model/values-hash.ts";
import { VALUES_SECRETS } from "../../sources/management.ts";
import { lackingSecretFacts, presenceOf, secretFacts } from "../object-facts.ts";
import type { BundleValuesFacts, ValuesSource } from "../types.ts";
import { type CandidatePool, readingsOf } from "./candidates.ts";

type DataGuess = { source: ValuesSource; data: SecretData };

export function assessBundleValues(
  store: Store,
  bundle: Bundle,
  pool: CandidatePool,
  provider: ValuesProvider,
): BundleValuesFacts {
  const recordedHash = bundle.spec.valuesHash;
  const secret = store.get(VALUES_SECRETS, bundle.metadata);
  const found = recordedHash
    ? guesses(bundle, secret, pool, provider).find(({ data }) => hashBundleValues(data) === recordedHash)
    : undefined;
  return {
    recordedHash,
    secret: secret
      ? secretFacts(secret, hashBundleValues(secret.data ?? {}), bundle)
      : lackingSecretFacts(store, VALUES_SECRETS, presenceOf(store, VALUES_SECRETS, bundle.metadata)),
    source: found?.source,
    // A Bundle without a hash has no values Secret, even if a Secret has its name.
    sensitive: new Sensitive({ bundle, secret: recordedHash ? secret : undefined, proven: found?.data }),
  };
}

function* guesses(
  bundle: Bundle,
  secret: Secret | undefined,
  pool: CandidatePool,
  provider: ValuesProvider,
): Generator<DataGuess> {
  const present = secret?.data ?? {};
  yield { source: "live", data: present };
  const targetNames = new Set(bundle.spec.targets?.map((target) => target.name));
  const ofTargets = Object.fromEntries(Object.entries(present).filter(([key]) => targetNames.has(key)));
  function* withOwnValues(source: ValuesSource, encoded: EncodedValues): Generator<DataGuess> {
    yield { source, data: { ...ofTargets, [BUNDLE_VALUES_KEY]: encoded } };
    yield { source, data: { [BUNDLE_VALUES_KEY]: encoded } };
  }
  yield* withOwnValues("live", encodeValues(decodeValues(present[BUNDLE_VALUES_KEY])));
  // Without target values or templates, a deployment's values are the Bundle's own.
  for (const encoded of pool.commonValues()) yield* withOwnValues("sibling", encoded);
  for (const { source, data } of provider(bundle.metadata, [bundle.metadata.uid, secret?.metadata.uid])) {
    if (source === "file" && VALUES_FILE_KEY in data)
      for (const encoded of readingsOf(data)) yield* withOwnValues(source, encoded);
    yield { source, data };
  }
}
