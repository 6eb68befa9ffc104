// The verdict on each object of a diagnosis, after `--ignore`, `--accept` and the reads that confirm a finding.

import type { Diagnosis } from "./diagnosis.ts";
import { bySeverity, type Finding, findingId } from "./finding.ts";
import { waitOf } from "./grace.ts";
import { isFault, type Verdict, VerdictTable } from "./verdict.ts";

const tables: WeakMap<Diagnosis, VerdictTable> = new WeakMap();

export function verdictsOf(diagnosis: Diagnosis): VerdictTable {
  return tables.getOrInsertComputed(diagnosis, tableOf);
}

/** In a cluster a fault counts only once it is confirmed, and those outside the scope never are. */
function tableOf({
  judgement,
  findings,
  ignored,
  unconfirmed,
  server,
  assessments,
  acceptances,
}: Diagnosis): VerdictTable {
  const [counted, passedOver, doubted] = [findings, ignored, unconfirmed].map(
    (some) => new Set(some.map(findingId)),
  );
  const verdictOn = (finding: Finding): Verdict => {
    const id = findingId(finding);
    if (passedOver?.has(id)) return { state: "ignored", finding };
    if (!counted?.has(id) && acceptances.ofFinding(finding).length > 0)
      return { state: "accepted", wait: { ...waitOf(finding), message: finding.message } };
    const counts = counted?.has(id) || (server === undefined && !doubted?.has(id));
    return counts ? { state: "faulty", finding } : { state: "waiting", wait: waitOf(finding) };
  };
  const troubles = [
    ...judgement.findings.filter(isFault).sort(bySeverity).map(verdictOn),
    ...judgement.waits.map(
      (wait): Verdict => ({ state: acceptances.ofWait(wait).length > 0 ? "accepted" : "waiting", wait }),
    ),
  ];
  return new VerdictTable(troubles, assessments());
}
