import type { Name, ObjectRef, Resource } from "#kube/objects.ts";
import { type LabelSelector, matchesSelector } from "#kube/selector.ts";
import type { Gap } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import type { Cause } from "./cause.ts";
import type { CatalogueEntry, Finding, Wait } from "./finding.ts";
import type { ValuesProvider } from "./values-provider.ts";
import type { Assessment } from "./verdict.ts";

/** A word that may start a TARGET. One without a resource, such as `cozystack`, takes no name. */
export type TargetType = {
  name: string;
  aliases?: string[];
  resource?: Resource;
  takesDisplayName?: boolean;
};
export type Target = { type: TargetType; name?: string };

/** What the user asked about. With targets, a system sees only its own, and runs only if it has some. */
export type Scope = {
  namespace?: string;
  selector?: LabelSelector;
  /** Only the downstream clusters with these labels, and their deployments. */
  clusterSelector?: LabelSelector;
  targets: Target[];
};

/** For an object that is selected for itself, and not through one that it belongs to. */
export function isInScope(object: Name & { labels?: Record<string, string> }, scope: Scope): boolean {
  const { namespace, selector = {}, targets } = scope;
  const isNamed = targets.length === 0 || targets.some(({ name }) => !name || name === object.name);
  return (
    isNamed && (!namespace || namespace === object.namespace) && matchesSelector(selector, object.labels)
  );
}

export type Settings = {
  stuckAfterMs: number;
  allow: ReadonlySet<string>;
  showsMessages?: boolean;
  /** The values of the `options` that systems declare. */
  options: Readonly<Record<string, string | boolean | undefined>>;
};

/** `asked` counts those that were to be read, and `verified` those that run the values that they should. */
export type ReleaseCount = { total: number; asked: number; verified: number };

/** Everything that checks and plans may depend on. */
export type Evidence<Facts> = { facts: Facts; now: number; settings: Settings };

export type Coverage = {
  /** What cannot be checked although no read failed, such as Secrets that a dump leaves out. */
  gaps: Gap[];
  /** For a system that installs releases on other clusters. */
  releases?: ReleaseCount;
};

/**
 * The objects that a target can name to mean this one, itself included. An alert names the first. `isHeldUp` adds
 * those that have yet to reach it.
 */
export type OwnersOf = (object: ObjectRef, isHeldUp?: boolean) => ObjectRef[];

/** Finds what is wrong with the objects in a store. It does no I/O. */
export type Analyzer<Facts = unknown> = {
  catalogue: CatalogueEntry[];
  /** The causes of waits that never become findings. */
  waitCauses?: Cause[];
  /** Facts are plain JSON, with no secret outside `Sensitive`. With a key, only that key's are needed. */
  derive(store: Store, provider: ValuesProvider, key?: string): Facts;
  /** The objects within the scope. A target that selects nothing does not exist. */
  select(facts: Facts, scope: Scope): ObjectRef[];
  /** Without it, an object belongs to no other. */
  ownersIn?(facts: Facts): OwnersOf;
  /** What is wrong, and what is waiting. */
  check(evidence: Evidence<Facts>): (Finding | Wait)[];
  /** What is right. An object that this leaves out is never sound. */
  assess(evidence: Evidence<Facts>): Assessment[];
  coverage?(evidence: Evidence<Facts>, isInScope: (object: ObjectRef) => boolean): Coverage;
};
