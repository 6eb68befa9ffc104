// Messages that differ only in an age, such as "for 30h" and "for 8d", are printed once, with the range.

import { DAY, HOUR, MINUTE, SECOND } from "#support/duration.ts";

const AGE = /(?<=\bfor )\d+[smhd]\b|\b\d+[smhd](?= ago\b)/g;
const UNITS: Record<string, number> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY };

const lengthOf = (age: string): number => Number.parseInt(age, 10) * (UNITS[age.slice(-1)] ?? 0);

export const agesIn = (message: string): string[] => message.match(AGE) ?? [];

export const withoutAges = (message: string): string => message.replace(AGE, "");

export function withAgesOf(messages: string[]): string {
  const ages = messages.map(agesIn);
  let index = -1;
  return (messages[0] ?? "").replace(AGE, () => {
    index++;
    const sorted = ages.flatMap((some) => some[index] ?? []).sort((a, b) => lengthOf(a) - lengthOf(b));
    return [...new Set([sorted[0], sorted.at(-1)])].join(" to ");
  });
}
