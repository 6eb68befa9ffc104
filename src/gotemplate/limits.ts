// Templates come from the cluster, so none may hang us or fill the memory. Go itself has no such limits.
import { LimitExceeded } from "./errors.ts";

const MAX_STEPS = 500_000;
/** Text is charged as steps, so that one execution handles 32 MB at most. */
const BYTES_PER_STEP = 64;
/** Of blocks, parentheses, template calls and data. Far below what would overflow the stack. */
const MAX_DEPTH = 200;
/** Four times what a Secret can hold. */
export const MAX_OUTPUT_BYTES: number = 4 * 1024 ** 2;

/** Execution is synchronous and never nested, so one counter serves, and no function has to pass it on. */
let steps = 0;

/** Returns how many were spent. */
export function resetSteps(): number {
  const spent = steps;
  steps = 0;
  return spent;
}

export function spend(amount: number): void {
  steps += amount;
  if (steps > MAX_STEPS)
    throw new LimitExceeded(`it takes more than ${MAX_STEPS.toLocaleString("en")} steps`);
}

/** To be called before a text that may be much longer than its inputs is made. */
export function spendBytes(length: number): void {
  spend(length / BYTES_PER_STEP);
}

export function deeper(depth: number): number {
  if (depth >= MAX_DEPTH) throw new LimitExceeded(`it nests more than ${MAX_DEPTH} levels deep`);
  return depth + 1;
}

/** One step into data, which a template can make circular, or share until it is exponentially large. */
export function descend(depth: number): number {
  spend(1);
  return deeper(depth);
}
