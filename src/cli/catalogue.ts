// This has every code and cause that a command prints: those of findings, of waits, of plans and of errors.

import type { Cause } from "#analysis/cause.ts";
import { ERROR_NAMES } from "#analysis/errors/catalogue.ts";
import { ERROR_GUIDE } from "#analysis/errors/guide.ts";
import type { CatalogueEntry } from "#analysis/finding.ts";
import type { Verdict } from "#analysis/verdict.ts";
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

const VERDICTS: Record<Verdict["state"] | "young", [summary: string, cure: string]> = {
  sound: ["The object is done, and no change is held up on its way there.", "None is needed."],
  waiting: [
    "The object is not done yet. Its rollout began recently, or is paused, or waits for another object.",
    "`diagnose -o wide` says what it waits for. The wait becomes a finding after `--stuck-after`, unless you asked for it.",
  ],
  young: [
    "The cause of a wait is known, but the wait is shorter than `--stuck-after`. It does not change the exit code yet.",
    "Follow its steps now, or wait and see whether it passes.",
  ],
  faulty: ["The object has an error or a warning.", "`diagnose` prints the finding and its cure."],
  unchecked: [
    "fleetdoctor could not read enough to say. The object may be well, or broken.",
    "`diagnose -o wide` lists what was not read. Give fleetdoctor the right to read that, or add it to the dump.",
  ],
  accepted: [
    "The object has a problem that the `--accept` file covers.",
    "None is needed until the entry expires.",
  ],
  ignored: ["The object has a finding that `--ignore` names.", "Leave out the flag to see the finding."],
};

export const VERDICT_ENTRIES: CatalogueEntry[] = Object.entries(VERDICTS).map(([code, [summary, cure]]) => ({
  code,
  severity: "none of its own",
  object: "Any",
  summary,
  details: "This says how an object stands. It is not the code of a finding.",
  repair: cure,
}));

/** An entry of `--accept` can name these. */
export const ALL_CODES: string[] = [
  ...new Set([...CODES_AND_CAUSES, ...[...WAIT_ENTRIES, ...PLAN_ENTRIES].map(({ code }) => code)]),
];

export const EXPLAINED_WORDS: string[] = [
  ...new Set([...ALL_CODES, ...UNSETTLED_STATUSES, ...ERROR_NAMES, ...Object.keys(VERDICTS)]),
];
