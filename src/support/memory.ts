import { heapSize } from "bun:jsc";

/** Below this a collection costs more time than the memory is worth. */
const WORTHWHILE_BYTES: number = 48 * 1024 ** 2;

/**
 * The runtime lets garbage grow to twice the live data before it collects. Called between two phases that
 * each make much, this lets the second reuse the memory of the first.
 */
export function collectGarbage(): void {
  if (heapSize() > WORTHWHILE_BYTES) Bun.gc(true);
}
