// How snapshot files keep Cozystack's facts.

import * as v from "valibot";
import {
  EXPLANATION_FIELDS,
  FLAG,
  fieldsOfType,
  LABELS,
  LAST_WRITE,
  LIST,
  MAYBE_TIME,
  MILLISECONDS,
  NAME_FIELDS,
  NUMBER,
  ORIGIN,
  REF,
  sensitive,
  TEXT,
} from "#analysis/schemas.ts";
import { TRACKED } from "#analysis/tracked.ts";
import { idOf } from "#kube/objects.ts";
import { WALK } from "#workloads/types.ts";
import type { StoredFacts } from "../../system.ts";
import type { DefinitionFacts, Facts, WorkloadFacts } from "./derive.ts";
import type { HelmReleaseFacts } from "./helm-releases.ts";
import { withDependencies } from "./helm-releases.ts";
import type { PackageFacts } from "./packages.ts";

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

const RELEASE = fieldsOfType<HelmReleaseFacts>({
  object: REF,
  labels: LABELS,
  isSuspended: FLAG,
  walks: v.optional(v.array(WALK)),
  dependsOn: v.array(v.looseObject(NAME_FIELDS)),
  trouble: v.optional(
    v.looseObject({
      ...EXPLANATION_FIELDS,
      reason: TEXT,
      since: MAYBE_TIME,
      isStalled: FLAG,
      failures: NUMBER,
      timeoutMs: MILLISECONDS,
    }),
  ),
});

const PACKAGE = fieldsOfType<PackageFacts>({
  object: REF,
  labels: LABELS,
  variant: v.string(),
  trouble: v.optional(v.looseObject({ reason: TEXT, since: MAYBE_TIME, waitsFor: LIST })),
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
    helmReleases: v.optional(v.array(RELEASE)),
    missingReleases: v.optional(LIST),
    packages: v.optional(v.array(PACKAGE)),
    tracked: TRACKED,
  }),
  narrow: ({ facts, isInScope }) => {
    const { helmReleases: all = [], missingReleases } = facts;
    const helmReleases = withDependencies(
      all,
      all.filter(({ object }) => isInScope(object)),
    );
    const needed = new Set(helmReleases.flatMap(({ dependsOn }) => dependsOn.map(idOf)));
    return {
      ...facts,
      helmReleases,
      missingReleases: missingReleases?.filter((id) => needed.has(id)),
      packages: facts.packages?.some(({ object }) => isInScope(object)) ? facts.packages : [],
      tracked: facts.tracked?.filter(({ ref }) => isInScope(ref)),
    };
  },
};
