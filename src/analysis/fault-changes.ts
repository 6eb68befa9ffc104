// The faults that have appeared or been resolved between two diagnoses of one system.

import type { LastWrite } from "#kube/metadata.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import {
  type Change,
  type Comparison,
  type Differ,
  ONE_SIDE,
  type Pair,
  type Side,
  timeIn,
} from "./changes.ts";
import { verdictsOf } from "./diagnosis-verdicts.ts";
import { causeOf, type Finding, findingId } from "./finding.ts";
import { causeIn, isFault } from "./verdict.ts";

const NOT_SOUND = "the earlier fault no longer shows, but the verdict is not sound yet";

export function compareFaults(pair: Pair, differ: Differ): Comparison {
  const { before, after } = pair;
  const [came, went] = [faultsOnlyIn(after, before, differ), faultsOnlyIn(before, after, differ)];
  const isResolved = resolvedIn(pair, differ);
  const changeOf = (type: string, { object, code, cause, severity }: Finding, text: string): Change => ({
    type,
    object,
    cluster: differ.clusterOf?.(type === "fault-appeared" ? after : before, object),
    message: `${[code, cause?.name].filter(Boolean).join("/")}${text}`,
    causes: [code, cause?.name],
    details: { code, cause: cause?.name, severity },
  });
  return {
    changes: [
      ...came.changed.map((finding) => ({
        ...changeOf("fault-appeared", finding, `: ${finding.message}`),
        at: startOf(pair, finding),
      })),
      ...went.changed.filter(isResolved).map((finding) => changeOf("fault-resolved", finding, " is gone.")),
    ],
    uncompared: [
      ...[...came.unknown, ...went.unknown].map((object) => ({ ...object, reason: ONE_SIDE })),
      ...went.changed.flatMap((finding) =>
        isResolved(finding) ? [] : { ...finding.object, reason: NOT_SOUND },
      ),
    ],
  };
}

/** A silent agent, a pause or another fault can hide a fault. It is resolved only if its object is sound or deleted. */
function resolvedIn({ after }: Pair, differ: Differ): (finding: Finding) => boolean {
  const verdicts = verdictsOf(after);
  const held = new Set(after.select({ targets: [] }).map(describeRef));
  const paused = new Set(
    differ.tracked(after.facts).flatMap(({ ref, isPaused }) => (isPaused ? describeRef(ref) : [])),
  );
  return ({ object, holdsUp = [] }: Finding): boolean => {
    const id = describeRef(object);
    if (held.has(id)) return verdicts.of(object).state === "sound" && !paused.has(id);
    // A Lease is not among the objects that are judged, so what it held up speaks for it.
    return object.kind !== "Lease" || holdsUp.some((one) => verdicts.of(one).state === "sound");
  };
}

/** A wait can have begun before the earlier state, and become a fault only since. */
function startOf(pair: Pair, { evidence: { since, secretLastWrite } }: Finding): string | undefined {
  return typeof since === "string" ? since : timeIn(pair, (secretLastWrite as LastWrite | undefined)?.time);
}

/** A silent agent is one fault, whether or not a rollout waits on it. */
const faultId = (finding: Finding): string => findingId({ ...finding, code: causeOf(finding).name });

function faultsIn({ findings, accepted }: Side): Map<string, Finding> {
  const all = [...findings, ...accepted.flatMap((one) => one.findings)].filter(isFault);
  return new Map(all.map((finding) => [faultId(finding), finding]));
}

function faultsOnlyIn(side: Side, other: Side, differ: Differ): { changed: Finding[]; unknown: ObjectRef[] } {
  const [others, verdicts] = [faultsIn(other), verdictsOf(other)];
  const held = new Set(other.select({ targets: [] }).map(describeRef));
  const wouldHold = differ.wouldHold(other, side);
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
