// The results of several diagnoses as one: each system has its own, and so has each cluster.

import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Gap, Place } from "#store/source.ts";
import { distinctBy } from "#support/collections.ts";
import { type Diagnosis, selectedIn } from "./diagnosis.ts";
import { verdictsOf } from "./diagnosis-verdicts.ts";
import { bySeverity, type Finding, findingId, type Wait } from "./finding.ts";
import { waitOf } from "./grace.ts";
import type { Doubt } from "./verdict.ts";

/** The findings of all systems and clusters, each once, the most severe first. */
export function findingsOf(diagnoses: Diagnosis[]): Finding[] {
  const all = diagnoses.flatMap((diagnosis) => inPlace(diagnosis.findings, diagnosis));
  const idOf = (finding: Finding): string => `${placeId(finding)} ${finding.server} ${findingId(finding)}`;
  return distinctBy(all, idOf).sort(bySeverity);
}

export function youngOf(diagnoses: Diagnosis[]): Finding[] {
  return findingsOf(diagnoses.map((diagnosis) => ({ ...diagnosis, findings: diagnosis.young })));
}

/** What is waiting, in the order of the objects' names. A fault that no two reads agreed on counts as a wait. */
export function waitsOf(diagnoses: Diagnosis[]): Wait[] {
  const all = diagnoses.flatMap(({ unconfirmed, waiting, isInScope, context, file }) =>
    inPlace([...unconfirmed.map(waitOf).filter(({ object }) => isInScope(object)), ...waiting], {
      context,
      file,
    }),
  );
  const byObject = new Map(all.map((wait) => [`${placeId(wait)} ${describeRef(wait.object)}`, wait]));
  return [...byObject.keys()].sort().map((id) => byObject.get(id) as Wait);
}

export function gapsOf(diagnoses: Diagnosis[]): Gap[] {
  // An essential gap goes last, so that it wins over another about the same kind.
  const all = diagnoses
    .flatMap((diagnosis) => inPlace(diagnosis.gaps, diagnosis))
    .sort((a, b) => Number(a.essential) - Number(b.essential));
  return distinctBy(all, (gap) => `${placeId(gap)} ${gap.what}`).sort((a, b) => (a.what < b.what ? -1 : 1));
}

function inPlace<T extends Place>(results: T[], { context, file }: Place): T[] {
  return (context ?? file) === undefined ? results : results.map((result) => ({ ...result, context, file }));
}

export const placeId = ({ context, file }: Place): string => `${context ?? file}`;

export function nowOf(diagnoses: Diagnosis[]): number {
  return Math.max(...diagnoses.map(({ now }) => now));
}

export type Unchecked = Pick<Doubt, "what" | "message"> & Place & { object: ObjectRef };

/** The objects in scope that are neither sound nor troubled, apart from those that rest on a skipped kind. */
export function uncheckedIn(diagnosis: Diagnosis): Unchecked[] {
  const verdicts = verdictsOf(diagnosis);
  return selectedIn(diagnosis).flatMap((object) => {
    const verdict = verdicts.own(object);
    if (verdict.state !== "unchecked" || verdict.doubt?.weight === "skipped") return [];
    const { what = "state", message = "No check has seen that it is done." } = verdict.doubt ?? {};
    return { object, context: diagnosis.context, file: diagnosis.file, what, message };
  });
}
