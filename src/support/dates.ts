// A day as people type it. Days are in UTC, so that a file means the same on every machine.

import { DAY, isTime } from "./duration.ts";

const MONTHS: string[] = Array.from({ length: 12 }, (_, month) =>
  new Date(Date.UTC(2000, month)).toLocaleString("en", { month: "long", timeZone: "UTC" }).toLowerCase(),
);
const HOW = "write it like 2027-01-15";

/** When the day ends, or the moment itself if it has a time. Gives the reason if it is not one clear date. */
export function endOf(text: string): number | string {
  const [, day = text, time = "", zone = "Z"] =
    /^(.+?)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:Z|UTC|([+-]\d\d:\d\d))?$/.exec(text) ?? [];
  const readings = new Set(readingsOf(day).flatMap((parts) => isoDay(...parts) ?? []));
  const [iso, other] = readings;
  if (other) return `could mean ${iso} or ${other}; ${HOW}`;
  const moment = `${iso}T${(time || "00:00").padEnd(8, ":00")}${zone}`;
  return isTime(moment) ? Date.parse(moment) + (time ? 0 : DAY) : `is not a date; ${HOW}`;
}

function readingsOf(text: string): [year: number, month: number, day: number][] {
  const words = text
    .toLowerCase()
    .replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3")
    .replace(/(?<=\d)(st|nd|rd|th)\b/, "")
    .split(/[\s,./\p{Pd}]+/u)
    .filter(Boolean);
  const named = words.findIndex((word) => /^[a-z]{3,}$/.test(word));
  const [a = 0, b = 0, c = 0] = words.map((word, index) =>
    index === named ? MONTHS.findIndex((month) => month.startsWith(word)) + 1 : Number(/^\d+$/.exec(word)),
  );
  if (words.length !== 3 || named === 2) return [];
  if (words[0]?.length === 4 && named !== 0) return [[a, b, c]];
  return [...(named === 0 ? [] : [[c, b, a]]), ...(named === 1 ? [] : [[c, a, b]])] as [
    number,
    number,
    number,
  ][];
}

function isoDay(year: number, month: number, day: number): string | undefined {
  const date = new Date(Date.UTC(year, month - 1, day));
  const isReal =
    year >= 1000 && year <= 9999 && date.getUTCMonth() === month - 1 && date.getUTCDate() === day;
  return isReal ? date.toISOString().slice(0, 10) : undefined;
}
