// Candidates for a BundleDeployment's values, cheapest first. One is used only if it fits the deploymentID.

import { type SecretData, VALUES_FILE_KEY, type ValuesProvider } from "#analysis/values-provider.ts";
import type { JsonMap } from "#encoding/json.ts";
import type { Secret } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { BUNDLE_VALUES_KEY, clusterNameOf } from "../../api/names.ts";
import type { Bundle, BundleDeployment, BundleTarget, Options } from "../../api/shapes.ts";
import { mergeValues, renderValues } from "../../model/render-values.ts";
import { matchersOf, memberOf } from "../../model/targeting.ts";
import { decodeValues, type EncodedValues, encodeValues, optionsDataOf } from "../../model/values-hash.ts";
import { RELEASES } from "../../sources/downstream.ts";
import { CLUSTERS, OPTIONS_SECRETS, VALUES_SECRETS } from "../../sources/management.ts";
import { listersOf } from "../listers.ts";
import { withoutKeysOf } from "../running.ts";
import type { ValuesSource } from "../types.ts";

/** For each source of values. Without a limit, 500 broken deployments would cost 250,000 hashes. */
const MAX_BLIND_GUESSES = 32;

export type Guess = { source: ValuesSource; encoded: EncodedValues };

const readings: WeakMap<SecretData, EncodedValues[]> = new WeakMap();

/** Each entry as it is, and as Fleet would encode it. One file is offered for thousands of deployments. */
export function readingsOf(data: SecretData): EncodedValues[] {
  return readings.getOrInsertComputed(data, () => [
    ...new Set(Object.values(data).flatMap((encoded) => [encodeValues(decodeValues(encoded)), encoded])),
  ]);
}

/** The sources that the deployments of one Bundle share. */
export class CandidatePool {
  private common: EncodedValues[] | undefined;

  constructor(
    private readonly store: Store,
    private readonly provider: ValuesProvider,
    private readonly bundle: Bundle | undefined,
    private readonly deployments: BundleDeployment[],
  ) {}

  /** `ofSibling` gives the values of another deployment that are known to fit the same options hash. */
  *guessesFor(
    deployment: BundleDeployment,
    options: Options,
    ofSibling: () => EncodedValues | undefined,
  ): Generator<Guess> {
    const secret = this.store.get(OPTIONS_SECRETS, deployment.metadata);
    const own = optionsDataOf(secret?.data);
    yield { source: "none", encoded: "" };
    yield { source: "live", encoded: own.values };
    yield { source: "staged", encoded: own.stagedValues };
    yield { source: "sibling", encoded: ofSibling() ?? "" };
    yield { source: "inline", encoded: encodeValues(options.helm?.values) };
    const ofBundle = this.bundle && this.store.get(VALUES_SECRETS, this.bundle.metadata);
    for (const encoded of this.rendered(deployment, options, ofBundle)) yield { source: "bundle", encoded };
    for (const encoded of this.ofRelease(deployment)) yield { source: "release", encoded };
    for (const encoded of this.commonValues()) yield { source: "sibling", encoded };
    for (const { source, data } of this.provider(deployment.metadata, [
      deployment.metadata.uid,
      secret?.metadata.uid,
    ])) {
      for (const encoded of readingsOf(data)) yield { source, encoded };
    }
    for (const data of this.earlierBundleValues())
      for (const encoded of this.rendered(deployment, options, { data })) yield { source: "file", encoded };
  }

  /** The values that occur most often among the deployments. */
  commonValues(): EncodedValues[] {
    if (this.common) return this.common;
    const secrets = this.deployments.map(({ metadata }) => this.store.get(OPTIONS_SECRETS, metadata));
    const data = [
      ...secrets.flatMap((secret) => Object.values(optionsDataOf(secret?.data))),
      ...this.deployments.flatMap((deployment) => this.ofRelease(deployment)),
    ].filter(Boolean);
    const ranked = [...Map.groupBy(data, (encoded) => encoded)].sort(([, a], [, b]) => b.length - a.length);
    this.common = ranked.slice(0, MAX_BLIND_GUESSES).map(([encoded]) => encoded);
    return this.common;
  }

  /** A release has the values of `helm.valuesFrom` merged in, which may only have added keys. */
  private ofRelease({ metadata }: BundleDeployment): EncodedValues[] {
    const { record, valuesFrom } = this.store.get(RELEASES, metadata) ?? {};
    if (!record || !valuesFrom) return record ? [record.config] : [];
    const added = valuesFrom.map(({ values = {} }) => values).reduce(mergeValues, {});
    return [record.config, encodeValues(withoutKeysOf(decodeValues(record.config) ?? {}, added))];
  }

  /** A backup holds no options Secrets, only the Bundle's own values from which they were rendered. */
  private earlierBundleValues(): SecretData[] {
    const candidates = this.bundle ? [...this.provider(this.bundle.metadata, [])] : [];
    return candidates.flatMap(({ source, data }) =>
      source === "file" && !(VALUES_FILE_KEY in data) ? [data] : [],
    );
  }

  private *rendered(
    deployment: BundleDeployment,
    options: Options,
    secret: Pick<Secret, "data"> | undefined,
  ): Generator<EncodedValues> {
    const { store, bundle } = this;
    if (!bundle) return;
    const clusterName = clusterNameOf(deployment);
    const cluster = clusterName && store.get(CLUSTERS, clusterName);
    const base = valuesOf(bundle.spec, secret, BUNDLE_VALUES_KEY);
    const customised = (bundle.spec.targets ?? []).filter(
      (target) => target.helm?.values || secret?.data?.[target.name ?? ""],
    );
    // A cluster's labels, and so its target, may have changed since its ID was made.
    const merges: BundleTarget[][] = [
      cluster
        ? matchersOf(listersOf(store), bundle)[0].appliedTargets(memberOf(listersOf(store), cluster))
        : [],
      [],
      ...customised.slice(0, MAX_BLIND_GUESSES).map((target) => [target]),
    ];
    for (const targets of merges) {
      const merged = targets.map((target) => valuesOf(target, secret, target.name)).reduce(mergeValues, base);
      yield encodeValues(merged);
      if (cluster)
        yield encodeValues(renderValues(merged, options.helm, cluster, listersOf(store).templateBudget));
    }
  }
}

/** `fleet apply` moves values into the Bundle's Secret; HelmOps and hand-written Bundles keep them inline. */
export function valuesOf(
  options: Options,
  secret: Pick<Secret, "data"> | undefined,
  key: string = "",
): JsonMap {
  const stored = secret?.data?.[key];
  return (stored ? decodeValues(stored) : options.helm?.values) ?? {};
}
