// What a walk from a workload to its containers has found. Snapshots hold it, so it has names and no values.

import * as v from "valibot";
import type { Explanation } from "#analysis/errors/explain.ts";
import {
  EXPLANATION_FIELDS,
  FLAG,
  fieldsOfType,
  MAYBE_TIME,
  NUMBER,
  REF,
  type Schema,
  sensitive,
  TEXT,
} from "#analysis/schemas.ts";
import type { Sensitive } from "#analysis/sensitive.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { WORKLOAD_CAUSES, type WorkloadCause } from "./causes.ts";

/** Why a workload's Pods do not run. The explanation is of Kubernetes' own message, and never of an application's. */
export type Trouble = Explanation & {
  cause: WorkloadCause;
  since?: string;
  pod?: string;
  container?: string;
  isInit?: boolean;
  /** The log of interest is that of the container's run before this one. */
  hasRestarted?: boolean;
  image?: string;
  pullSecret?: string;
  exitCode?: number;
  /** The container ended without writing a termination message. */
  leftNoMessage?: boolean;
  /** A quantity such as 64Gi: the memory limit that was hit, or the request that no node can meet. */
  amount?: string;
  claim?: string;
  storageClass?: string;
  node?: string;
  /** One of Kubernetes' fixed words, such as DeadlineExceeded. */
  reason?: string;
};

export type Walk = {
  object: ObjectRef;
  /** `unread` also stands for an object that a dump leaves out. */
  state: "ready" | "not-ready" | "missing" | "unread";
  /** When it took that state, if it shows that. */
  since?: string;
  /** It should have Pods, and none of them is available. */
  isDown?: boolean;
  /** Its progress deadline has passed, or it is a Job that has failed. */
  hasGivenUp?: boolean;
  /** Its present Pod template has never been rolled out in full. */
  isRollingOut?: boolean;
  /** Its newest Pod. */
  pod?: string;
  trouble?: Trouble;
  /** The last error in the log. Only the logs of the deployment machinery are searched. */
  log?: Explanation;
  /** An application's termination message and the tail of its log. That is read only for `--show-messages`. */
  output?: Sensitive<string>;
  /** The parts that could not be read. */
  unread?: { what: string; reason: string }[];
};

const TROUBLE = fieldsOfType<Trouble>({
  ...EXPLANATION_FIELDS,
  cause: v.picklist(Object.keys(WORKLOAD_CAUSES) as WorkloadCause[]),
  since: MAYBE_TIME,
  pod: TEXT,
  container: TEXT,
  isInit: FLAG,
  hasRestarted: FLAG,
  image: TEXT,
  pullSecret: TEXT,
  exitCode: NUMBER,
  leftNoMessage: FLAG,
  amount: TEXT,
  claim: TEXT,
  storageClass: TEXT,
  node: TEXT,
  reason: TEXT,
});

export const WALK: Schema<Walk> = fieldsOfType<Walk>({
  object: REF,
  state: v.picklist(["ready", "not-ready", "missing", "unread"]),
  since: MAYBE_TIME,
  isDown: FLAG,
  hasGivenUp: FLAG,
  isRollingOut: FLAG,
  pod: TEXT,
  trouble: v.optional(TROUBLE),
  log: v.optional(fieldsOfType<Explanation>(EXPLANATION_FIELDS)),
  output: sensitive<string>(v.string()),
  unread: v.optional(v.array(v.looseObject({ what: v.string(), reason: v.string() }))),
});
export const MAYBE_WALK: Schema<Walk | undefined> = v.optional(WALK);
