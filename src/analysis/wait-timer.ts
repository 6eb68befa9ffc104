import { earliest } from "#kube/metadata.ts";
import type { Finding, Wait } from "./finding.ts";
import { causeOf, findingId } from "./finding.ts";
import { isFinding } from "./grace.ts";

/**
 * Remembers since when each wait has been seen. A condition's time starts again with every new message, and a
 * spec's with every commit, so only a process that keeps looking can tell how old such a cause is.
 */
export class WaitTimer {
  private starts: Map<string, string> = new Map();

  /** Gives each finding its earliest known start, and forgets the waits that have ended. */
  measure(results: (Finding | Wait)[], now: number): (Finding | Wait)[] {
    const known = this.starts;
    const present = new Date(now).toISOString().replace(/\.\d+/, "");
    this.starts = new Map();
    return results.map((result) => {
      if (!isFinding(result) || !result.grace) return result;
      const id = `${findingId(result)} ${causeOf(result).name} ${result.grace.progress}`;
      const since = earliest(known.get(id), result.grace.since, present) as string;
      this.starts.set(id, since);
      return { ...result, grace: { ...result.grace, since }, evidence: { ...result.evidence, since } };
    });
  }

  get isEmpty(): boolean {
    return this.starts.size === 0;
  }
}
