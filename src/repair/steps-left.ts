// After a heal, a finding must not send the operator back to the command that has just left it there.

import type { Diagnosis } from "#analysis/diagnosis.ts";
import { type Finding, findingId } from "#analysis/finding.ts";
import type { RepairResult } from "./outcome.ts";
import { holdOn, lacksPermission } from "./plan.ts";

export function withStepsLeft({ findings, scope, settings }: Diagnosis, results: RepairResult[]): Finding[] {
  const stuck = results.filter(
    ({ outcome, repair }) => outcome === "failed" || (outcome === "skipped" && holdOn(repair)),
  );
  const byFinding = new Map(stuck.map((result) => [findingId(result.repair), result]));
  return findings.map((finding) => {
    const result = byFinding.get(findingId(finding));
    if (!result) return finding;
    const { instead = [] } = result;
    // Some repairs are only made for an explicit target, which the suggested command has.
    const mayNeedTarget = result.outcome === "skipped" && scope.targets.length === 0 && instead.length === 0;
    const isWorthRunning = mayNeedTarget || lacksPermission(finding.repair?.allow ?? [], settings.allow);
    const kept = finding.next.filter(({ kubectl }) => isWorthRunning || kubectl?.[1] !== "heal");
    const why =
      kept.length < finding.next.length ? [{ note: `heal did not repair this: ${result.reason}.` }] : [];
    return { ...finding, next: [...why, ...kept, ...instead] };
  });
}
