// What differs between two diagnoses of one system. Something that only one of them covers is no change.

import type { LastWrite } from "#kube/metadata.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { SECOND } from "#support/duration.ts";
import { type Diagnosis, verdictsOf } from "./diagnosis.ts";
import { causeOf, type Finding, findingId } from "./finding.ts";
import { causeIn, isFault } from "./verdict.ts";

export type Change = {
  /** Such as `fault-appeared` or `cluster-joined`. */
  type: string;
  object: ObjectRef;
  /** The downstream cluster that it is on. */
  cluster?: string;
  /** When it happened, as far as the objects tell. */
  at?: string;
  /** Changes with the same type and message fold into one row. */
  message: string;
  /** The code and cause by which `--accept` can name it. */
  causes?: (string | undefined)[];
  /** For scripts. */
  details?: Record<string, unknown>;
};

export type Pair<Facts = unknown> = Record<"before" | "after", Diagnosis & { facts: Facts }>;

export type Comparison = {
  changes: Change[];
  /** What one side has, and the other would not show. */
  uncompared: ObjectRef[];
};

/** How `diff` compares a system's objects, apart from their faults. */
export type Differ<Facts = unknown> = {
  compare(pair: Pair<Facts>): Comparison;
  /** For an object that installs something on a downstream cluster. */
  clusterOf(side: Pair<Facts>["before"], object: ObjectRef): string | undefined;
  /** Whether this side would hold the object if it existed. `other` holds it. */
  wouldHold(side: Pair<Facts>["before"], other: Pair<Facts>["before"]): (object: ObjectRef) => boolean;
};

/** A time from before the earlier state dates something else. The API keeps whole seconds. */
export function timeIn({ before }: Pair, time: string | undefined): string | undefined {
  return time && Date.parse(time) + SECOND > before.now ? time : undefined;
}

export function compare(pair: Pair, differ: Differ | undefined): Comparison {
  const { before, after } = pair;
  const [came, went] = [faultsOnlyIn(after, before, differ), faultsOnlyIn(before, after, differ)];
  const own = differ?.compare(pair);
  const changeOf = (type: string, { object, code, cause, severity }: Finding, text: string): Change => ({
    type,
    object,
    cluster: differ?.clusterOf(type === "fault-appeared" ? after : before, object),
    message: `${[code, cause?.name].filter(Boolean).join("/")}${text}`,
    causes: [code, cause?.name],
    details: { code, cause: cause?.name, severity },
  });
  return {
    changes: [
      ...(own?.changes ?? []),
      ...came.changed.map((finding) => ({
        ...changeOf("fault-appeared", finding, `: ${finding.message}`),
        at: startOf(pair, finding),
      })),
      ...went.changed.map((finding) => changeOf("fault-resolved", finding, " is gone.")),
    ],
    uncompared: [...(own?.uncompared ?? []), ...came.unknown, ...went.unknown],
  };
}

/** A wait can have begun before the earlier state, and become a fault only since. */
function startOf(pair: Pair, { evidence: { since, secretLastWrite } }: Finding): string | undefined {
  return typeof since === "string" ? since : timeIn(pair, (secretLastWrite as LastWrite | undefined)?.time);
}

/** A silent agent is one fault, whether or not a rollout waits on it. */
const faultId = (finding: Finding): string => findingId({ ...finding, code: causeOf(finding).name });

function faultsIn({ findings, accepted }: Diagnosis): Map<string, Finding> {
  const all = [...findings, ...accepted.flatMap((one) => one.findings)].filter(isFault);
  return new Map(all.map((finding) => [faultId(finding), finding]));
}

function faultsOnlyIn(
  side: Diagnosis,
  other: Diagnosis,
  differ: Differ | undefined,
): { changed: Finding[]; unknown: ObjectRef[] } {
  const [others, verdicts] = [faultsIn(other), verdictsOf(other)];
  const held = new Set(other.select({ targets: [] }).map(describeRef));
  const wouldHold =
    differ?.wouldHold(other, side) ??
    ((): boolean => !other.within && !other.gaps.some(({ essential }) => essential));
  const hasReadReleases = Boolean(other.releases?.asked);
  const result: { changed: Finding[]; unknown: ObjectRef[] } = { changed: [], unknown: [] };
  for (const [id, finding] of faultsIn(side)) {
    const { object } = finding;
    const verdict = verdicts.own(object);
    // Waiting for the same cause is no cure, although it may not have been a fault before.
    const stands = other.now > side.now && causeIn(verdict)?.cause.name === causeOf(finding).name;
    if (others.has(id) || stands) continue;
    const isSeen = held.has(describeRef(object))
      ? verdict.state !== "unchecked" && !verdicts.doubtAbout(object)
      : wouldHold(object);
    if (isSeen && (hasReadReleases || finding.cluster === undefined)) result.changed.push(finding);
    else result.unknown.push(object);
  }
  return result;
}
