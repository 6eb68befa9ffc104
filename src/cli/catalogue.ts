// This has every code and cause that a command prints: those of findings, of waits, of plans and of errors.

import type { Cause } from "#analysis/cause.ts";
import { ERROR_NAMES } from "#analysis/errors/catalogue.ts";
import { ERROR_GUIDE } from "#analysis/errors/guide.ts";
import type { CatalogueEntry } from "#analysis/finding.ts";
import { PLAN_PROBLEMS } from "#fleet-commands/preflight/catalogue.ts";
import { OBSTACLES } from "#fleet-commands/wait/causes.ts";
import { ROLLOUT_STEPS } from "#report/rollout-words.ts";
import { UNSETTLED_STATUSES } from "#systems/fleet/checks/release-causes.ts";
import { CATALOGUE, CODES_AND_CAUSES, WAIT_CAUSES } from "#systems/index.ts";

export const WAIT_ENTRIES: CatalogueEntry[] = [
  ...WAIT_CAUSES,
  ...Object.values<Cause>(OBSTACLES),
  ...ROLLOUT_STEPS,
].map(({ name, object, summary, cure }) => ({
  code: name,
  severity: "none",
  object,
  summary,
  details: "This is a reason why an object waits. It is not a fault.",
  repair: cure,
}));

export const PLAN_ENTRIES: CatalogueEntry[] = Object.entries(PLAN_PROBLEMS).map(
  ([code, { severity, summary, cure }]) => ({
    code,
    severity,
    object: "A Bundle, a GitRepo or a HelmOp in a plan",
    summary,
    details: "preflight reports this before the change is merged.",
    repair: cure,
  }),
);

export const ERROR_ENTRIES: CatalogueEntry[] = ERROR_NAMES.map((name) => ({
  code: name,
  severity: "that of the finding that names it",
  object: "The object of that finding",
  summary: ERROR_GUIDE[name][0],
  details: "This is a known error in a controller's message. A finding lists such errors in evidence.errors.",
  repair: ERROR_GUIDE[name][1],
}));

/** The cause of `release-stuck` is Helm's own status of the revision, and all have the same entry. */
export const REVISION_ENTRIES: CatalogueEntry[] = CATALOGUE.filter(
  ({ code }) => code === "release-stuck",
).flatMap((entry) =>
  UNSETTLED_STATUSES.map((status) => ({
    ...entry,
    code: status,
    summary: `The newest revision of a Helm release stays ${status}. This is a cause of ${entry.code}.`,
  })),
);

/** An entry of `--accept` can name these. */
export const ALL_CODES: string[] = [
  ...new Set([...CODES_AND_CAUSES, ...[...WAIT_ENTRIES, ...PLAN_ENTRIES].map(({ code }) => code)]),
];

export const EXPLAINED_WORDS: string[] = [...new Set([...ALL_CODES, ...UNSETTLED_STATUSES, ...ERROR_NAMES])];
