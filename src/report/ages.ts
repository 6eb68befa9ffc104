// Messages that differ only in their age, such as "for 30h" and "for 8d", are printed once, with the range.
// The check says where the age stands. The text is never searched, because a part of it can come from a cluster.

import type { AgedMessage } from "#analysis/finding.ts";
import { formatAge } from "#support/duration.ts";

/** Gives the text before and after the age, or else the whole message. */
export function aroundAge({ message, age }: AgedMessage): string[] {
  if (!age) return [message];
  const text = formatAge(age.ms);
  return message.startsWith(text, age.at)
    ? [message.slice(0, age.at), message.slice(age.at + text.length)]
    : [message];
}

/** `aroundAge` must be the same for all of `alike`. */
export function withRangeOfAges(alike: [AgedMessage, ...AgedMessage[]]): string {
  const ages = alike.flatMap(({ age }) => age?.ms ?? []).sort((a, b) => a - b);
  const ends = new Set([...ages.slice(0, 1), ...ages.slice(-1)].map(formatAge));
  return aroundAge(alike[0]).join([...ends].join(" to "));
}
