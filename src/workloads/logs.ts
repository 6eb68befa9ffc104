// Finds the last error in the log of Helm, or of Fleet's CLI, agent or controllers.

import { QUOTED } from "#analysis/errors/split.ts";
import { isMap } from "#encoding/json.ts";

const LOGRUS = new RegExp(`\\blevel=(?:error|fatal) msg=(${QUOTED})(?:.* error=(${QUOTED}))?`);

export function lastErrorIn(log: string): string | undefined {
  const lines = log.split("\n");
  for (const [index, line] of [...lines.entries()].reverse()) {
    const error = line.startsWith("Error: ") ? helmError(lines.slice(index)) : structuredError(line);
    if (error) return error;
  }
  return undefined;
}

/** Helm's error can have several lines. The Job's script traces each of its next commands with a plus sign. */
function helmError(lines: string[]): string {
  const end = lines.findIndex((line) => line.startsWith("+"));
  return lines
    .slice(0, end < 0 ? undefined : end)
    .join("\n")
    .slice("Error: ".length)
    .trim();
}

/** Fleet writes JSON lines, and in some parts logrus's text. */
function structuredError(line: string): string | undefined {
  const [, ...quoted] = LOGRUS.exec(line) ?? [];
  const json = line.startsWith("{") ? [line] : quoted.filter(Boolean);
  const { values } = Bun.JSONL.parseChunk(`${json.join("\n")}\n`);
  const [entry] = values;
  if (!isMap(entry)) return values.join(": ") || undefined;
  const isError = entry.level === "error" || entry.level === "fatal";
  return isError ? String(entry.fleetErrorMessage ?? entry.error ?? entry.msg) : undefined;
}
