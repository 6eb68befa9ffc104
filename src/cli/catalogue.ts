// Every code and cause that a command prints: those of findings, of waits and of plans.

import type { Cause } from "#analysis/cause.ts";
import type { CatalogueEntry } from "#analysis/finding.ts";
import { PLAN_PROBLEMS } from "#fleet-commands/preflight/catalogue.ts";
import { OBSTACLES } from "#fleet-commands/wait/causes.ts";
import { ROLLOUT_STEPS } from "#report/rollout-words.ts";
import { CODES_AND_CAUSES, WAIT_CAUSES } from "#systems/index.ts";

export const WAIT_ENTRIES: CatalogueEntry[] = [
  ...WAIT_CAUSES,
  ...Object.values<Cause>(OBSTACLES),
  ...ROLLOUT_STEPS,
].map(({ name, object, summary, cure }) => ({
  code: name,
  severity: "none",
  object,
  summary,
  details: "This is why something waits. It never becomes a finding by itself.",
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

export const ALL_CODES: string[] = [
  ...new Set([...CODES_AND_CAUSES, ...[...WAIT_ENTRIES, ...PLAN_ENTRIES].map(({ code }) => code)]),
];
