import type { Options } from "yargs";
import type { KubeObject, Name, ObjectRef, Resource } from "#kube/objects.ts";
import type { LabelSelector } from "#kube/selector.ts";
import type { Action, Plan, PlanRequest } from "#repair/plan.ts";
import type { Collector } from "#store/collector.ts";
import type { LastWrite } from "#store/metadata.ts";
import type { Gap, Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import type { CatalogueEntry, Finding, HashRow } from "./finding.ts";

/** A word that may start a TARGET. One without a resource, such as `cozystack`, takes no name. */
export type TargetType = { name: string; aliases?: string[]; resource?: Resource };
export type Target = { type: TargetType; name?: string };

/** What the user asked about. With targets, a system sees only its own, and runs only if it has some. */
export type Scope = { namespace?: string; selector?: LabelSelector; targets: Target[] };

export type Settings = {
  stuckAfterMs: number;
  allow: ReadonlySet<string>;
  /** In watch mode a target only narrows the scope; it asks for no repair by itself. */
  isWatching: boolean;
  /** The parsed command line, for the flags in `System.flags`. */
  flags: Readonly<Record<string, unknown>>;
};

export type SecretData = Record<string, string>;

/** What a Secret may once have held, from a watch, the journal or a file. A guess until it is proven. */
export type Candidate = { source: "watch" | "journal" | "file"; data: SecretData };
/** `uids` are those of the Secret and its owner, which tie a journal to this cluster. */
export type ValuesProvider = (secret: Name, uids: (string | undefined)[]) => Iterable<Candidate>;

/** The key under which a `file` recollection holds the values of `--values-from`, as JSON. */
export const VALUES_FILE_KEY = "values";

/** Everything that checks and plans may depend on. */
export type Evidence<Facts> = { facts: Facts; now: number; settings: Settings };

/** One object in the tree that `inspect` prints. */
export type TreeNode = {
  object: ObjectRef;
  /** Short facts by label, such as `proof: "proven"`. */
  details?: Record<string, string | string[]>;
  hashes?: HashRow[];
  lastWrite?: LastWrite;
  /** Only with `--show-values`. */
  values?: Record<string, string>;
  children?: TreeNode[];
};

/**
 * One controller that keeps a hash apart from what it hashes. Only `collect` and `prepare` do I/O.
 *
 * `Facts` is what `derive` makes of the objects: plain JSON with no secret in it outside `Sensitive`. It is
 * also what a snapshot file stores, so a change to its shape needs a migration there.
 */
export type System<Facts = unknown> = {
  name: string;
  /** The system is installed if any of these kinds is. */
  markers: Resource[];
  sources: Source[];
  actions: Action<Facts>[];
  targetTypes: TargetType[];
  catalogue: CatalogueEntry[];
  /** What else `--allow` can name, each with what it risks: things that only some repairs set off. */
  optIns?: Record<string, string>;
  /** Flags of its own, added to every command that examines. */
  flags?: Record<string, Options>;

  /** Reads what the scope needs. It may read more: `select` narrows the result. */
  collect(collector: Collector, scope: Scope, settings: Settings): Promise<void>;
  /** With a key, only that key's facts are needed. */
  derive(store: Store, provider: ValuesProvider, key?: string): Facts;
  /** The objects within the scope. A target that selects nothing does not exist. */
  select(facts: Facts, scope: Scope): ObjectRef[];
  check(evidence: Evidence<Facts>): Finding[];
  /** What the facts leave unjudged although no read failed, such as Secrets that a dump omits. */
  gaps?(facts: Facts): Gap[];
  hashes(evidence: Evidence<Facts>): HashRow[];
  /** The chains that hold the selected objects. */
  inspect(evidence: Evidence<Facts>, selected: ObjectRef[], showValues: boolean): TreeNode[];
  plan(evidence: Evidence<Facts>, request: PlanRequest): Plan[];
  /** Joins the facts of two snapshot files, where their order tells something. By default the later wins. */
  merge?(earlier: Facts, later: Facts): Facts;

  /** Watch mode: the keys to reconcile when this object changes or goes. */
  keysOf(source: Source, object: KubeObject, store: Store): string[];
  /** Watch mode: reads what a key needs beyond the watched sources. */
  prepare?(collector: Collector, key: string, settings: Settings): Promise<void>;
  /** Watch mode: keys that no change triggers, and that are reconciled at each periodic pass, such as `CLUSTER_KEY`. */
  periodicKeys?: string[];
  /** Watch mode: a key is reconciled only once its objects have been unchanged for this long. */
  debounceMs?: number;
  /** Watch mode: each Secret of the key, with its data if that is proven right and so worth remembering. */
  proven?(facts: Facts): Iterable<[Name, SecretData | undefined]>;
};
