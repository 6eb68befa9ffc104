// How snapshot files keep Cozystack's facts.

import * as v from "valibot";
import {
  FLAG,
  fieldsOfType,
  LABELS,
  LAST_WRITE,
  MAYBE_TIME,
  NAME_FIELDS,
  ORIGIN,
  REF,
  sensitive,
  TEXT,
} from "#analysis/schemas.ts";
import type { StoredFacts } from "../../system.ts";
import type { DefinitionFacts, Facts, WorkloadFacts } from "./derive.ts";

const KIND = v.picklist(["Deployment", "DaemonSet"]);

const DEFINITION = fieldsOfType<DefinitionFacts>({
  object: REF,
  resourceVersion: TEXT,
  lastWrite: LAST_WRITE,
  settings: v.array(v.looseObject({ key: v.string(), writtenAt: MAYBE_TIME, isValid: v.boolean() })),
  helmReleases: v.number(),
  nudge: TEXT,
  live: sensitive(),
});

const WORKLOAD = fieldsOfType<WorkloadFacts>({
  object: v.looseObject({ ...NAME_FIELDS, kind: KIND }),
  labels: LABELS,
  revision: v.string(),
  hash: v.nullable(v.string()),
  hashWrite: LAST_WRITE,
  podsStartedAt: MAYBE_TIME,
  hasOldPods: FLAG,
  rolls: v.boolean(),
  live: sensitive(),
});

export const STORED: StoredFacts<Facts> = {
  schema: fieldsOfType<Facts>({
    origin: ORIGIN,
    release: v.optional(v.pipe(v.string(), v.regex(/^\d+\.\d+\.\d+(-[a-z]+\.\d+)?$/))),
    layout: v.optional(v.picklist(["S1", "S2a", "S2", "S3", "S4"])),
    definitions: v.array(DEFINITION),
    hashes: v.optional(v.looseObject({ spec: v.string(), annotations: v.string() })),
    hasUnknownFields: v.boolean(),
    isInexact: FLAG,
    patchedKind: v.optional(KIND),
    workload: v.optional(WORKLOAD),
    controller: v.picklist(["available", "stopped", "unknown"]),
    hasController: FLAG,
  }),
};
