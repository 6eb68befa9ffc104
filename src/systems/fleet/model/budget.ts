// Each execution of a template has its own limits. This bounds them all together, over every Bundle and cluster.

/** A Secret holds 1 MiB. Parsing a list of numbers takes 200 times its size. */
const MAX_BYTES: number = 1024 ** 2;
const MAX_STEPS = 5_000_000;
/** What any execution may take besides, such as for a cluster's name. */
const FREE_BYTES = 1024;
const FREE_STEPS = 1000;

/** Only work beyond the size of a template and its data is charged, so ordinary templates never use it up. */
export class TemplateBudget {
  private bytes: number = MAX_BYTES;
  private steps: number = MAX_STEPS;

  get hasSteps(): boolean {
    return this.steps > 0;
  }

  /** False if the output must not be kept. */
  charge(used: { steps: number; bytes: number }, inputBytes: number): boolean {
    this.steps -= Math.max(0, used.steps - FREE_STEPS - inputBytes);
    const bytes = Math.max(0, used.bytes - FREE_BYTES - 2 * inputBytes);
    if (bytes > this.bytes) return false;
    this.bytes -= bytes;
    return true;
  }
}
