import type { Severity } from "#analysis/finding.ts";
import { idOf, type Name, parseId } from "#kube/objects.ts";
import { count, someOf } from "#support/words.ts";
import type { IsAccepted } from "./accept.ts";
import type { Forecast, Release } from "./types.ts";

/** Why the exit code is 1, the worst first. Empty where it is not. */
export function failuresOf(plan: Forecast, failOn: string, isAccepted: IsAccepted): string[] {
  const counts = (name: Name, releases: Release[] = []): boolean =>
    !isAccepted({ bundle: idOf(name), clusters: releases.map(({ cluster }) => cluster) });
  const { problems } = plan;
  const [bundles, deletions] = [
    plan.bundles.filter((one) => counts(one)),
    plan.deletions.filter((one) => counts(one)),
  ];
  const ofSeverity = (wanted: Severity): string[] =>
    problems
      .filter(({ severity, accepted }) => severity === wanted && !accepted)
      .map(({ code, bundle }) => `${code} in ${parseId(bundle).name}`);
  const errors = [
    ...bundles.filter(({ verdict }) => verdict === "refused").map(({ name }) => `${name} is refused`),
    ...ofSeverity("error"),
  ];
  const warnings = [
    ...deletions.map(({ name }) => `${name} is deleted`),
    ...bundles.flatMap(({ name, namespace, uninstalls, overlaps, labelsRemoved }) => [
      ...(uninstalls.length > 0 && counts({ name, namespace }, uninstalls)
        ? [`${name} is uninstalled from ${count(uninstalls.length, "cluster")}`]
        : []),
      ...(overlaps.length > 0 ? [`${name} overlaps another Bundle`] : []),
      ...(labelsRemoved.length > 0 ? [`${name} loses labels`] : []),
    ]),
    ...ofSeverity("warning"),
  ];
  return failOn === "never" ? [] : [...new Set([...errors, ...(failOn === "warning" ? warnings : [])])];
}

/** One line, which is the plan's last. */
export function describeFailures(failures: string[]): string {
  const lineOf = (shown: number): string => `Fails: ${someOf(failures, shown)}.`;
  return [3, 2].map(lineOf).find(({ length }) => length <= 100) ?? lineOf(1);
}
