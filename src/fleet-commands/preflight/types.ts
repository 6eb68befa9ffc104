// A plan, as `preflight -o json` prints it. Every cluster and Bundle in it is `namespace/name`.

import type { Severity } from "#analysis/finding.ts";
import type { Sensitive } from "#analysis/sensitive.ts";
import type { Difference } from "#encoding/diff.ts";
import type { Partition } from "#systems/fleet/model/partitions.ts";
import type { ProblemCode } from "./catalogue.ts";
import type { Identity } from "./resources.ts";

export type Release = { cluster: string; release: string; keepsResources: boolean };

export type FileChange = { name: string; change: "added" | "removed" | "changed" };

/** What differs for some clusters from what they have now. Null where that is not known. */
export type Change = {
  clusters: string[];
  values: string[] | null;
  options: string[] | null;
  files: FileChange[] | null;
  chart?: Transition;
  /** Old and new, for the options that can hold no values. */
  optionChanges: Difference[];
  /** With `--show-values`. */
  valueChanges?: Difference[];
};

/** A chart's version, or a container's image. Null stands for none. */
export type Transition = { name: string; from: string | null; to: string | null };

export type ObjectChange = Identity & {
  apiVersion: string;
  /** One that is `kept` leaves the release, and stays on the cluster. */
  change: "create" | "update" | "delete" | "keep";
  isHook?: boolean;
  /** Only labels and annotations with a version or a checksum change. */
  onlyVersionChanges?: boolean;
  paths: string[];
  /** They come out differently each time, so they change at every upgrade. */
  randomPaths: string[];
  images: Transition[];
  /** With `--show-values`. */
  fields?: Difference[];
  diff?: string;
};

/** What changes on some clusters. `objects` is null where that cannot be told, and `doubts` then says why. */
export type ObjectPlan = {
  clusters: string[];
  objects: ObjectChange[] | null;
  doubts: string[];
  /** So many objects run that could not be rendered as they are now, so their changes are not among `objects`. */
  uncompared?: number;
  /** The commit goes back to what the agent last installed, so Helm does not run. */
  isRevert?: boolean;
};

export type ClusterPlan = {
  gained: string[];
  updated: string[];
  lost: string[];
  /** Those gained or updated for which Fleet only stages the change, until a pause ends. */
  paused: string[];
  /** Targets that get nothing: they are in no partition, or not yet registered. */
  unreached: string[];
  cannotTell: string[];
};

export type BundleForecast = {
  name: string;
  namespace: string;
  verdict: "create" | "update" | "unchanged" | "refused";
  reason: string | null;
  /** Fleet's controller would stop on it, and change no cluster. Null where that cannot be told. */
  stops: boolean | null;
  clusters: ClusterPlan;
  /** In their order, each with its gained and updated clusters. Empty where no strategy holds any back. */
  partitions: Partition[];
  changes: Change[];
  /** The Bundle's other fields that differ, such as `paused` or `dependsOn`. */
  settings: string[];
  /** Old and new, for the settings that can hold no values. */
  settingChanges: Difference[];
  /** Empty where nothing was rendered. */
  rendered: ObjectPlan[];
  labelsRemoved: string[];
  overwrites: Identity[];
  overlaps: Overlap[];
  /** Releases on clusters that the new targets no longer include. */
  uninstalls: Release[];
};

export type Deletion = { name: string; namespace: string; releases: Release[]; rendered: ObjectPlan[] };

export type Problem = {
  code: ProblemCode;
  /** `info` is one that the commit neither causes nor runs into. */
  severity: Severity;
  /** The Bundle, or the object of that `kind`. */
  bundle: string;
  kind?: "Bundle" | "GitRepo" | "HelmOp";
  /** An entry of `--accept` covers it, so it does not fail the plan. */
  accepted?: boolean;
  clusters: string[];
  message: string;
  evidence: Record<string, unknown>;
  /** A template's own error, which can quote values. */
  text?: Sensitive<string>;
};

/** For `preflight DIR`. */
export type CheckoutSummary = {
  /** The branch that the change is for. */
  branch: string;
  gitRepos: string[];
  /** These follow the repository too, on another branch or at a pinned revision. */
  otherGitRepos: string[];
  /** The changed files that none of `gitRepos` deploys. */
  undeployed: string[];
  /** The files that are planned although Git does not track them yet. */
  untracked: string[];
};

export type Forecast = {
  bundles: BundleForecast[];
  deletions: Deletion[];
  problems: Problem[];
  checkout?: CheckoutSummary;
};

export type Overlap = Identity & {
  /** `namespace/name` of the other Bundle. */
  bundle: string;
  clusters: string[];
  /** Why Fleet will not fill in `overwrites` for it. */
  reason: "other-file" | "encoded" | "not-first-document" | "old-fleet" | "other-bundle";
};
