import type { Evidence } from "#analysis/analyzer.ts";
import type { Assessment, Doubt } from "#analysis/verdict.ts";
import { describeRef } from "#kube/objects.ts";
import type { ChartFacts, Facts } from "../facts/derive.ts";

export function assess({ facts }: Evidence<Facts>): Assessment[] {
  return facts.charts.flatMap((chart) => [
    { object: chart.object, isDone: isDone(chart), doubt: doubtAbout(chart) },
    ...chart.secrets.map(({ object, trace }) => ({ object, isDone: trace !== undefined })),
  ]);
}

/** A Job can be deleted once it is complete, and its release then speaks for it. */
function isDone({ management, job, newest }: ChartFacts): boolean {
  if (management !== "managed") return management === "unmanaged";
  return job.state === "complete" || (job.state === "absent" && newest?.status === "deployed");
}

/** `coverage`, or the failed read itself, says which of these make the exit code 2. */
function doubtAbout({ management, job, values, hash, hasNoRelease }: ChartFacts): Doubt | undefined {
  const noted = (what: string, message: string): Doubt => ({ what, message, weight: "noted" });
  if (management !== "managed") return undefined;
  if (job.state === "unread") return noted("jobs", "Its Job was not read.");
  if (values.state === "unread") return noted("values", `${describeRef(values.object)} was not read.`);
  if (hasNoRelease) return noted("helm release records", "No record of its release was found.");
  return job.uid && hash.verdict === "unknown"
    ? noted("configHash", `Its hash cannot be compared: ${hash.note}.`)
    : undefined;
}
