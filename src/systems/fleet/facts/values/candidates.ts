// Guesses at a BundleDeployment's values, the cheapest first. None is used unless the proof accepts it.
import type { Recall } from "#analysis/analyzer.ts";
import type { JsonMap } from "#encoding/json.ts";
import type { Secret } from "#kube/objects.ts";
import type { Snapshot } from "#store/store.ts";
import {
  BUNDLE_VALUES_KEY,
  type Bundle,
  type BundleDeployment,
  type BundleTarget,
  clusterNameOf,
  type Options,
} from "../../objects.ts";
import { CLUSTERS, OPTIONS_SECRETS, VALUES_SECRETS } from "../../read/sources.ts";
import { matchersOf, memberOf } from "../targeting.ts";
import type { ValuesSource } from "../types.ts";
import { mergeValues, renderValues } from "./render.ts";
import { type Half, halvesOf, parseHalf, toHalf } from "./values-hash.ts";

/** Blind guesses of one kind. Trying all on all would make 500 broken deployments cost 250,000 hashes. */
const MAX_BLIND_GUESSES = 32;

export type Candidate = { source: ValuesSource; half: Half };

/** The sources that the deployments of one Bundle share. */
export class CandidatePool {
  private common: Half[] | undefined;

  constructor(
    private readonly snapshot: Snapshot,
    private readonly recall: Recall,
    private readonly bundle: Bundle | undefined,
    private readonly deployments: BundleDeployment[],
  ) {}

  /** `twin` gives a sibling's half that is known to fit the same options hash. */
  *guessesFor(
    deployment: BundleDeployment,
    options: Options,
    twin: () => Half | undefined,
  ): Generator<Candidate> {
    const secret = this.snapshot.get(OPTIONS_SECRETS, deployment.metadata);
    const own = halvesOf(secret?.data);
    yield { source: "none", half: "" };
    yield { source: "live", half: own.values };
    yield { source: "staged", half: own.stagedValues };
    yield { source: "sibling", half: twin() ?? "" };
    yield { source: "inline", half: toHalf(options.helm?.values) };
    for (const half of this.rendered(deployment, options)) yield { source: "bundle", half };
    for (const half of this.commonHalves()) yield { source: "sibling", half };
    for (const { source, data } of this.recall(deployment.metadata, [
      deployment.metadata.uid,
      secret?.metadata.uid,
    ])) {
      for (const half of Object.values(data)) {
        yield { source, half };
        yield { source, half: toHalf(parseHalf(half)) };
      }
    }
  }

  /** The halves that occur most often among the deployments. */
  commonHalves(): Half[] {
    if (this.common) return this.common;
    const secrets = this.deployments.map(({ metadata }) => this.snapshot.get(OPTIONS_SECRETS, metadata));
    const halves = secrets.flatMap((secret) => Object.values(halvesOf(secret?.data))).filter(Boolean);
    const ranked = [...Map.groupBy(halves, (half) => half)].sort(([, a], [, b]) => b.length - a.length);
    this.common = ranked.slice(0, MAX_BLIND_GUESSES).map(([half]) => half);
    return this.common;
  }

  private *rendered(deployment: BundleDeployment, options: Options): Generator<Half> {
    const { snapshot, bundle } = this;
    if (!bundle) return;
    const secret = snapshot.get(VALUES_SECRETS, bundle.metadata);
    const clusterName = clusterNameOf(deployment);
    const cluster = clusterName && snapshot.get(CLUSTERS, clusterName);
    const base = valuesOf(bundle.spec, secret, BUNDLE_VALUES_KEY);
    const customised = (bundle.spec.targets ?? []).filter(
      (target) => target.helm?.values || secret?.data?.[target.name ?? ""],
    );
    // A cluster's labels, and so its target, may have changed since its ID was made.
    const merges: BundleTarget[][] = [
      cluster ? matchersOf(snapshot, bundle)[0].appliedTargets(memberOf(snapshot, cluster)) : [],
      [],
      ...customised.slice(0, MAX_BLIND_GUESSES).map((target) => [target]),
    ];
    for (const targets of merges) {
      const merged = targets.map((target) => valuesOf(target, secret, target.name)).reduce(mergeValues, base);
      yield toHalf(merged);
      if (cluster) yield toHalf(renderValues(merged, options.helm, cluster));
    }
  }
}

/** `fleet apply` moves values into the Bundle's Secret; HelmOps and hand-written Bundles keep them inline. */
export function valuesOf(options: Options, secret: Secret | undefined, key: string = ""): JsonMap {
  const stored = secret?.data?.[key];
  return (stored ? parseHalf(stored) : options.helm?.values) ?? {};
}
