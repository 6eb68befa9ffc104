// What Fleet's controller stages for each cluster of a Bundle: Targets in internal/cmd/controller/target/builder.go.

import type { JsonMap } from "#encoding/json.ts";
import type { Bundle, BundleTarget, Options } from "../api/shapes.ts";
import type { Listers } from "./listers.ts";
import { mergeOptions } from "./merge-options.ts";
import { hasherOf, layoutsOf } from "./options-hash.ts";
import { isPreprocessed, ValuesRenderer } from "./render-values.ts";
import { type Matcher, type MemberCluster, matchersOf } from "./targeting.ts";
import { functionsOf, type Rendering } from "./template.ts";

/** The options that all clusters with the same customizations share, before any template is run. */
export type Variant = { targets: BundleTarget[]; options: Options };

/** `hashes` are the options hash in each layout that the running Fleet may use: one, if its release is known. */
export type Staged = { variant: Variant } & Rendering<{ values: JsonMap; json: string; hashes: string[] }>;

type Prepared = {
  variant: Variant;
  /** Undefined where the options depend on the release, and that is not known. */
  renderer?: ValuesRenderer;
  hashers: ((json?: string) => string)[];
};

export class Stager {
  private readonly matchers: Matcher[];
  private readonly prepared: Map<string, Prepared> = new Map();
  private readonly indexes: Map<BundleTarget, number>;

  /** The Bundle has its values inline. `imposed` are the options that a Policy sets on every deployment. */
  constructor(
    private readonly listers: Listers,
    private readonly bundle: Bundle,
    private readonly imposed: Options = {},
  ) {
    this.matchers = matchersOf(listers, bundle);
    this.indexes = new Map(bundle.spec.targets?.map((target, index) => [target, index]));
  }

  stage(member: MemberCluster): Staged {
    const applied = this.matchers.map((matcher) => matcher.appliedTargets(member));
    const hasLabels = isPreprocessed(member.cluster);
    const key = [
      hasLabels,
      ...applied.map((targets) => targets.map((target) => this.indexes.get(target))),
    ].join(" ");
    const { variant, renderer, hashers } = this.prepared.getOrInsertComputed(key, () =>
      this.prepare(applied, hasLabels),
    );
    if (!renderer)
      return {
        variant,
        state: "cannot-tell",
        reason: "its options depend on Fleet's release, which is not known",
      };
    const result = renderer.render(member.cluster, this.listers.templateBudget);
    if (result.state !== "rendered") return { variant, ...result };
    const { helm } = variant.options;
    const hasValues = hasLabels ? helm : helm?.values;
    return { variant, ...result, hashes: hashers.map((hash) => hash(hasValues ? result.json : undefined)) };
  }

  private prepare(applied: BundleTarget[][], hasLabels: boolean): Prepared {
    const { version } = this.listers;
    const [options = {}, ...others] = applied.flatMap((targets) =>
      version.possible("mergesLists").map(({ mergesLists }) => this.merged(targets, mergesLists)),
    );
    const functions = functionsOf(version.does("hasHostLookup"));
    // Fleet gives `helm: {}` to a cluster with labels, and that is hashed too.
    const hashed = hasLabels && !options.helm ? { ...options, helm: {} } : options;
    return {
      variant: { targets: applied[0] ?? [], options },
      renderer: others.every((other) => Bun.deepEquals(other, options))
        ? new ValuesRenderer(options.helm, functions)
        : undefined,
      hashers: layoutsOf(version).map((layout) => hasherOf(hashed, layout)),
    };
  }

  /** The targets merge with each other first, and then over the Bundle. */
  private merged(targets: BundleTarget[], mergesLists: boolean): Options {
    const merge = (base: Options, custom: Options): Options => mergeOptions(base, custom, mergesLists);
    const [first = {}, ...rest] = targets;
    return { ...merge(optionsOf(this.bundle), rest.reduce(merge, first)), ...this.imposed };
  }
}

const NOT_OPTIONS: Set<string> = new Set([
  ...["paused", "rolloutStrategy", "resources", "targets", "targetRestrictions", "targetCustomizationMode"],
  ...["dependsOn", "contentsId", "helmOpOptions", "valuesHash"],
]);

function optionsOf({ spec }: Bundle): Options {
  return Object.fromEntries(Object.entries(spec).filter(([field]) => !NOT_OPTIONS.has(field)));
}
