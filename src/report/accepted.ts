// What has become of each entry of `--accept`.

import { type Acceptance, hasExpired } from "#analysis/accepted.ts";
import { type Diagnosis, isEverything, selectedIn } from "#analysis/diagnosis.ts";
import { placeId } from "#analysis/results.ts";
import { isFault } from "#analysis/verdict.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Place } from "#store/source.ts";
import { distinctBy, groupsOf } from "#support/collections.ts";
import { formatAge } from "#support/duration.ts";
import { someOf } from "#support/words.ts";
import type { TableStyle } from "./table.ts";

export type Problem = Place & { object: ObjectRef; cause: string };
export type AcceptanceStatus = {
  entry: Acceptance;
  state: "matched" | "expired" | "unmatched";
  problems: Problem[];
};

/** An entry for something outside the scope is left out, since nothing is known about it. */
export function acceptanceStatuses(diagnoses: Diagnosis[]): AcceptanceStatus[] {
  const matches = diagnoses.flatMap((diagnosis) => diagnosis.accepted.map((one) => ({ ...one, diagnosis })));
  const relevant = new Set(diagnoses.flatMap(entriesWithin));
  const isIncomplete = diagnoses.some(({ gaps }) => gaps.some(({ essential }) => essential));
  return [...Map.groupBy(matches, ({ entry }) => entry)].flatMap(([entry, all]): AcceptanceStatus | [] => {
    const problems = all.flatMap(({ findings, waits, diagnosis: { context, file } }) =>
      // The waits behind a finding are the same problem.
      findings.length > 0
        ? findings.map(({ object, code, cause }) => ({ object, cause: cause?.name ?? code, context, file }))
        : waits
            .filter(({ cause, code }) => code || cause.holdsBackWait !== "never")
            .map(({ object, cause }) => ({ object, cause: cause.name, context, file })),
    );
    if (problems.length > 0) return { entry, state: "matched", problems };
    const isExpired = all.some(({ diagnosis }) => hasExpired(entry, diagnosis.now));
    return relevant.has(entry) && (isExpired || !isIncomplete)
      ? { entry, state: isExpired ? "expired" : "unmatched", problems }
      : [];
  });
}

function entriesWithin(diagnosis: Diagnosis): Acceptance[] {
  const { acceptances, scope, within, findings, now } = diagnosis;
  if (acceptances.entries.length === 0 || (isEverything(scope) && !within)) return acceptances.entries;
  return [
    ...selectedIn(diagnosis).flatMap((object) =>
      acceptances.naming(object).filter(({ kind }) => kind === object.kind),
    ),
    ...findings
      .filter(isFault)
      .flatMap(({ object }) => acceptances.naming(object).filter((entry) => hasExpired(entry, now))),
  ];
}

export function countAccepted(statuses: AcceptanceStatus[]): number {
  const problems = statuses.flatMap((status) => status.problems);
  return distinctBy(
    problems,
    ({ object, cause, ...place }) => `${placeId(place)} ${describeRef(object)} ${cause}`,
  ).length;
}

export function acceptanceFields({ entry, state, problems }: AcceptanceStatus): object {
  const { target, namespace, cause, reason, until, line } = entry;
  return { target, namespace, cause, reason, until, line, state, problems };
}

export function printAcceptances(
  { printer, isWide }: TableStyle,
  statuses: AcceptanceStatus[],
  now: number,
): void {
  const matched = statuses
    .filter(({ state }) => state === "matched")
    .sort((a, b) => a.entry.endsAt - b.entry.endsAt);
  // The summary counts them, and that is enough for what everyone knows.
  const rows = (isWide ? matched : []).map(({ entry, problems }) => [
    groupsOf(problems, ({ object }) => object.kind)
      .map(
        (alike) =>
          `${alike[0].object.kind} ${someOf([...new Set(alike.map(({ object }) => object.name))], Infinity)}`,
      )
      .join("; "),
    someOf([...new Set(problems.map(({ cause }) => cause))], 2),
    `in ${formatAge(entry.endsAt - now)}`,
    entry.reason,
  ]);
  if (rows.length > 0) printer.table(["ACCEPTED", "CAUSE", "EXPIRES", "REASON"], rows);
  if (rows.length > 0) printer.line();
  for (const { entry, state } of statuses) {
    const what = `${entry.target}${entry.cause ? ` (${entry.cause})` : ""} on line ${entry.line}`;
    if (state === "expired")
      printer.paragraph(
        `${what} expired ${formatAge(now - entry.endsAt)} ago, so it counts again. The reason was: ${entry.reason}`,
        "No longer accepted: ",
      );
    if (state === "unmatched") printer.paragraph(`${what} matches nothing; remove it.`, "Unused entry: ");
  }
}
