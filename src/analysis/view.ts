import type { LastWrite } from "#kube/metadata.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Evidence } from "./analyzer.ts";
import type { Diagnosis } from "./diagnosis.ts";

export type HashRow = {
  object: ObjectRef;
  field: string;
  recorded: string | null;
  computed: string | null;
  verdict: "match" | "mismatch" | "unknown";
  /** Where more than one value could be right. */
  candidates?: string[];
  note?: string;
};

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

/** Says what selects these clusters, given by name or as `namespace/name`. Undefined if nothing short does. */
export type ClusterSets = (clusters: string[]) => string | undefined;

/** What lets people read a name at a glance. */
export type ShortNames = {
  /** It is left out of names, because there is no other. */
  workspace?: string;
  /** Each cluster's name, by the namespace that holds its deployments. */
  clusters?: Map<string, string>;
};

/** What `hash` and `inspect` show of a system. */
export type View<Facts = unknown> = {
  hashes(evidence: Evidence<Facts>): HashRow[];
  clusterSets?(facts: Facts): ClusterSets;
  shortNames?(facts: Facts): ShortNames;
  /** The chains that hold the selected objects. */
  inspect(evidence: Evidence<Facts>, selected: ObjectRef[], showValues: boolean): TreeNode[];
};

/** A hash that differs only while its controller is between two writes is no mismatch. */
export function hashesOf(view: View | undefined, diagnosis: Diagnosis): HashRow[] {
  const changing = new Set(diagnosis.unconfirmed.map((finding) => describeRef(finding.object)));
  return (view?.hashes(diagnosis) ?? [])
    .filter((row) => diagnosis.isInScope(row.object))
    .map((row) =>
      row.verdict === "mismatch" && changing.has(describeRef(row.object))
        ? { ...row, verdict: "unknown", note: "different in every read" }
        : row,
    );
}
