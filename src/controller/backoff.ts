export type BackoffPolicy = { firstMs: number; longestMs: number };

/** Doubles with each failure. The jitter keeps clients that failed together from returning together. */
export function backoffMs(
  { firstMs, longestMs }: BackoffPolicy,
  failures: number,
  random: () => number,
): number {
  const ceiling = Math.min(longestMs, 1.5 * firstMs * 2 ** (failures - 1));
  return ceiling * (2 / 3 + random() / 3);
}
