import type { Host } from "#host.ts";
import { describeRef } from "#kube/objects.ts";
import { Printer } from "#report/printer.ts";
import { describeReleases } from "#report/summary.ts";
import { formatAge, SECOND } from "#support/duration.ts";
import { count, someOf } from "#support/words.ts";
import { UNORDERED } from "./awaited-commit.ts";
import type { WaitReport } from "./index.ts";
import type { Obstacle } from "./obstacles.ts";
import type { Progress } from "./progress.ts";

/** A large rollout changes many times a second. */
const LINE_EVERY_MS: number = 2 * SECOND;

export function describeProgress({ targeted, current, commits: [commit, ...others] }: Progress): string {
  const at = commit && others.length === 0 ? ` at commit ${commit.slice(0, 8)}` : "";
  return `${current.toLocaleString("en")} of ${count(targeted, "deployment")} ready${at}`;
}

const ENDINGS: Record<WaitReport["outcome"], string> = {
  ready: "Ready",
  failed: "Waiting will not help",
  "timed-out": "Timed out",
  unchecked: "Incomplete",
};

export function namesOf(obstacles: Obstacle[]): string[] {
  return [...new Set(obstacles.map(({ cluster, object }) => cluster ?? describeRef(object)))];
}

/** Gives the last line of `wait`. */
export function describeEnding({ outcome, progress, scan, ageMs }: WaitReport, awaited?: string): string {
  const isLater = awaited && outcome === "ready" && progress.commits.some((one) => !one.startsWith(awaited));
  const parts = [
    outcome === "unchecked"
      ? "the rollout could not be checked"
      : describeProgress(progress) + (isLater ? `, which contains ${awaited.slice(0, 8)}` : ""),
    progress.leftBehind.length > 0 && `${namesOf(progress.leftBehind).length} left behind`,
    scan.releases?.total && describeReleases(scan.releases),
  ];
  const age =
    ageMs === undefined
      ? ""
      : ` This was read ${formatAge(ageMs)} ago. The server has not answered in full since.`;
  return `${ENDINGS[outcome]}: ${parts.filter(Boolean).join("; ")}.${age}`;
}

/** Prints a line on standard error, for a pipeline's log, whenever something has changed. */
export function progressLines({ err, env, clock }: Host, endsAt: number): (progress: Progress) => void {
  const startedAt = clock.now();
  let [last, printedAt] = ["", -Infinity];
  return (progress: Progress): void => {
    const byCause = [...Map.groupBy(progress.blockers, (blocker) => progress.words.of(blocker))];
    const causes = byCause.map(([cause, alike]) => {
      const clusters = alike.filter(({ cluster }) => cluster !== undefined).length;
      return clusters > 0 ? `${cause} (${clusters})` : cause;
    });
    // It may say that the commit cannot be placed, which should not wait for the timeout.
    const doubt = progress.blockers.find(({ message }) => message.endsWith(UNORDERED));
    const line = `${describeProgress(progress)}; waiting: ${someOf(causes)}${doubt ? `. ${doubt.message}` : ""}`;
    if (line === last || clock.now() >= endsAt || clock.now() - printedAt < LINE_EVERY_MS) return;
    [last, printedAt] = [line, clock.now()];
    new Printer(err, env).paragraph(line, `${Math.round((printedAt - startedAt) / SECOND)}s`.padEnd(6));
  };
}
