// The one place that decides whether an object is sound, waiting or at fault. Every command asks it.

import { earliest } from "#kube/metadata.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { groupsOf } from "#support/collections.ts";
import type { Evidence } from "./analyzer.ts";
import { causeOf, type Finding, findingId, type Wait } from "./finding.ts";

export type Verdict =
  { state: "sound" | "unchecked" } | { state: "waiting"; wait: Wait } | { state: "faulty"; finding: Finding };

export type Verdicts = { findings: Finding[]; waiting: Wait[] };

export function isFinding(result: Finding | Wait): result is Finding {
  return "code" in result;
}

/** A wait whose start is unknown is too long only when no wait at all is allowed. */
export function hasWaited(
  { now, settings }: Omit<Evidence<unknown>, "facts">,
  since?: string,
  atLeastMs: number = 0,
): boolean {
  const { stuckAfterMs } = settings;
  return stuckAfterMs === 0 || now - Date.parse(since ?? "") >= Math.max(stuckAfterMs, atLeastMs);
}

/** Keeps the findings that are due. The others, and all that any of them holds up, are waiting. */
export function judge(results: (Finding | Wait)[], evidence: Evidence<unknown>): Verdicts {
  const isDue = ({ grace }: Finding): boolean => !grace || hasWaited(evidence, grace.since, grace.atLeastMs);
  const all = results.filter(isFinding);
  const findings = all.filter(isDue);
  const waits = [
    ...all.filter((finding) => !isDue(finding)).map(waitOf),
    ...all.flatMap((finding) => heldUpBy(finding)),
    ...results.filter((result): result is Wait => !isFinding(result)),
  ];
  const faulty = new Set(findings.filter(isFault).map(({ object }) => describeRef(object)));
  const firstWaits = groupsOf(waits, ({ object }) => describeRef(object)).map(([first]) => first);
  return { findings, waiting: firstWaits.filter(({ object }) => !faulty.has(describeRef(object))) };
}

const isFault = ({ severity }: Finding): boolean => severity !== "info";

export function waitOf(finding: Finding): Wait {
  const { object, message, evidence, grace, key } = finding;
  const cause = causeOf(finding);
  const since = typeof evidence.since === "string" ? evidence.since : undefined;
  return { object, key, cause, since, message: grace?.message ?? message };
}

function heldUpBy(finding: Finding): Wait[] {
  const wait = waitOf(finding);
  const message = `Held up by ${describeRef(finding.object)}. ${wait.message}`;
  return (finding.holdsUp ?? []).map((object) => ({ ...wait, object, message }));
}

/** `findings` must come most severe first. */
export function verdictLookup(
  { findings, waiting }: Verdicts,
  unchecked: ObjectRef[],
): (object: ObjectRef) => Verdict {
  const verdicts = new Map<string, Verdict>();
  for (const object of unchecked) verdicts.set(describeRef(object), { state: "unchecked" });
  for (const wait of waiting) verdicts.set(describeRef(wait.object), { state: "waiting", wait });
  for (const finding of findings.filter(isFault).toReversed())
    verdicts.set(describeRef(finding.object), { state: "faulty", finding });
  return (object: ObjectRef): Verdict => verdicts.get(describeRef(object)) ?? { state: "sound" };
}

/**
 * Remembers since when each wait has been seen. A condition's time starts again with every new message, and a
 * spec's with every commit, so only a process that keeps looking can tell how old such a cause is.
 */
export class WaitTimer {
  private starts: Map<string, string> = new Map();

  /** Gives each finding its earliest known start, and forgets the waits that have ended. */
  measure(results: (Finding | Wait)[], now: number): (Finding | Wait)[] {
    const known = this.starts;
    const present = new Date(now).toISOString().replace(/\.\d+/, "");
    this.starts = new Map();
    return results.map((result) => {
      if (!isFinding(result) || !result.grace) return result;
      const id = `${findingId(result)} ${causeOf(result).name} ${result.grace.progress}`;
      const since = earliest(known.get(id), result.grace.since, present) as string;
      this.starts.set(id, since);
      return { ...result, grace: { ...result.grace, since }, evidence: { ...result.evidence, since } };
    });
  }

  get isEmpty(): boolean {
    return this.starts.size === 0;
  }
}
