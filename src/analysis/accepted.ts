// Problems that someone has agreed to live with until a date. They change the exit code, and are never sound.

import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { OwnersOf } from "./analyzer.ts";
import type { Finding, Wait } from "./finding.ts";
import { listHeldUp } from "./finding.ts";
import type { Step } from "./step.ts";

/** One entry of the file that `--accept` names. */
export type Acceptance = {
  /** As it was written. */
  target: string;
  kind: string;
  /** May hold `*`. */
  name: string;
  namespace?: string;
  /** A code or a cause. */
  cause?: string;
  reason: string;
  until: string;
  endsAt: number;
  line: number;
};

/** What one entry matches now. */
export type Accepted = {
  entry: Acceptance;
  findings: Finding[];
  waits: Wait[];
};

export const hasExpired = ({ endsAt }: Acceptance, now: number): boolean => now >= endsAt;

export class Acceptances {
  private readonly byKind: Map<string, { entry: Acceptance; glob: Bun.Glob }[]>;
  private readonly byOwner: Map<string, Acceptance[]> = new Map();

  constructor(
    readonly entries: Acceptance[],
    private readonly ownersOf: OwnersOf,
    private readonly now: number,
  ) {
    const patterns = entries.map((entry) => ({ entry, glob: new Bun.Glob(entry.name) }));
    this.byKind = Map.groupBy(patterns, ({ entry }) => entry.kind);
  }

  /** The entries in force for a problem with one of these codes or causes. */
  covering(object: ObjectRef, ...causes: (string | undefined)[]): Acceptance[] {
    return this.naming(object).filter(
      (entry) => !hasExpired(entry, this.now) && (!entry.cause || causes.includes(entry.cause)),
    );
  }

  ofFinding({ object, code, cause }: Finding): Acceptance[] {
    return this.covering(object, code, cause?.name);
  }

  ofWait({ object, code, cause }: Wait): Acceptance[] {
    return this.covering(object, code, cause.name);
  }

  /** To accept one dead site is not to accept that a rollout has stopped behind it. */
  heldUpBeyond({ holdsUp = [], stops = holdsUp, code, cause }: Finding): ObjectRef[] {
    const covers = (entry: Acceptance): boolean =>
      !hasExpired(entry, this.now) && [undefined, code, cause?.name].includes(entry.cause);
    return stops.filter((object) => !this.naming(object, true).some(covers));
  }

  /** The entries whose target is the object or one that it belongs to, whatever their cause and date. */
  naming(object: ObjectRef, isHeldUp?: boolean): Acceptance[] {
    if (this.entries.length === 0) return [];
    return [...new Set(this.ownersOf(object, isHeldUp).flatMap((owner) => this.namingItself(owner)))];
  }

  private namingItself(owner: ObjectRef): Acceptance[] {
    const patterns = this.byKind.get(owner.kind);
    if (!patterns) return [];
    return this.byOwner.getOrInsertComputed(describeRef(owner), () =>
      patterns
        .filter(
          ({ entry, glob }) =>
            (entry.namespace ?? owner.namespace) === owner.namespace && glob.match(owner.name),
        )
        .map(({ entry }) => entry),
    );
  }
}

/** What each entry matches among these. */
export function acceptedAmong(acceptances: Acceptances, findings: Finding[], waits: Wait[]): Accepted[] {
  const matches = new Map<Acceptance, Accepted>(
    acceptances.entries.map((entry) => [entry, { entry, findings: [], waits: [] }]),
  );
  for (const finding of findings)
    for (const entry of acceptances.ofFinding(finding)) matches.get(entry)?.findings.push(finding);
  for (const wait of waits)
    for (const entry of acceptances.ofWait(wait)) matches.get(entry)?.waits.push(wait);
  return [...matches.values()];
}

/** An accepted finding that still counts is not repaired either, so its `heal` command sets the entries aside. */
export function stillCounting(finding: Finding, beyond: ObjectRef[]): Finding {
  const impact = `It is accepted, but counts, since it holds up what is not: ${listHeldUp(beyond)}.`;
  const next = finding.next.map(
    (step): Step =>
      step.kubectl?.[0] === "fleetdoctor" && step.kubectl[1] === "heal"
        ? { ...step, kubectl: [...step.kubectl, "--accept", ""] }
        : step,
  );
  return { ...finding, impact, next, repair: undefined, isAccepted: true };
}
