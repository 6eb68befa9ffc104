import type { Evidence } from "./analyzer.ts";
import type { Finding, Wait } from "./finding.ts";
import { causeOf } from "./finding.ts";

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

export function waitOf(finding: Finding): Wait {
  const { object, code, message, evidence, grace, key } = finding;
  const cause = causeOf(finding);
  const since = typeof evidence.since === "string" ? evidence.since : undefined;
  return { object, key, cause, code, since, message: grace?.message ?? message };
}
