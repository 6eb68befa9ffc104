import { UserError } from "./errors.ts";

export const SECOND = 1000;
export const MINUTE: number = 60 * SECOND;
export const HOUR: number = 60 * MINUTE;
export const DAY: number = 24 * HOUR;

const UNITS: Record<string, number> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR };
const TERM = /(\d+(?:\.\d+)?)(ms|s|m|h)/gy;
/** A timer set any longer fires at once. */
const LONGEST_MS: number = 24 * DAY;

/** Milliseconds from a Go duration such as `90s` or `1h30m`; undefined for anything else. */
export function readDuration(text: string): number | undefined {
  const terms = [...text.matchAll(TERM)];
  if (text === "" || terms.map(([term]) => term).join("") !== text) return undefined;
  return terms.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNITS[unit] ?? 0), 0);
}

/** Also takes bare seconds, as kubectl's flags do. */
export function parseDuration(text: string, flag: string): number {
  const ms = readDuration(/^\d+$/.test(text) ? `${text}s` : text);
  if (ms === undefined)
    throw new UserError(`${flag}: "${text}" is not a duration; write it like 30s, 5m or 1h30m`);
  if (ms > LONGEST_MS) throw new UserError(`${flag}: "${text}" is above the limit of ${LONGEST_MS / HOUR}h`);
  return ms;
}

/** An age in its largest useful unit: `45s`, `12m`, `5h`, `3d`. */
export function formatAge(ms: number): string {
  if (ms < 2 * MINUTE) return `${Math.max(0, Math.floor(ms / SECOND))}s`;
  if (ms < 2 * HOUR) return `${Math.floor(ms / MINUTE)}m`;
  return ms < 2 * DAY ? `${Math.floor(ms / HOUR)}h` : `${Math.floor(ms / DAY)}d`;
}

/** In UTC, such as `2026-01-02 03:04:05`. */
export function formatTime(time: number): string {
  return new Date(time).toISOString().slice(0, 19).replace("T", " ");
}

/** RFC 3339, as the API server writes it. */
export function isTime(text: string): boolean {
  return (
    /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/.test(text) && !Number.isNaN(Date.parse(text))
  );
}
