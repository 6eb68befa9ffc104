import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Gap, Place } from "#store/source.ts";
import { groupsOf } from "#support/collections.ts";
import { count } from "#support/words.ts";
import type { Acceptance, Accepted } from "./accepted.ts";
import { Acceptances, acceptedAmong, stillCounting } from "./accepted.ts";
import type { Analyzer, Evidence, OwnersOf, ReleaseCount, Scope, Settings, TargetType } from "./analyzer.ts";
import { verdictsOf } from "./diagnosis-verdicts.ts";
import type { Finding, Wait } from "./finding.ts";
import { isFinding } from "./grace.ts";
import { SHOW_MESSAGES } from "./step.ts";
import type { Assessment, Judgement } from "./verdict.ts";
import { isFault, judge } from "./verdict.ts";
import type { WaitTimer } from "./wait-timer.ts";

export type AnalysisOptions = {
  scope: Scope;
  settings: Settings;
  isIgnored?(finding: Finding): boolean;
  /** A function, since a watcher reads its file again. */
  accepted?(): Acceptance[];
  /** The API server that is being read; absent for files. */
  server?: string;
  /** In watch mode, the one key to analyze. */
  key?: string;
  /** For a process that looks again and again. */
  timer?: WaitTimer;
  /** A snapshot's own scope. It holds other objects only because these rest on them. */
  within?: ObjectRef[];
};

export type Diagnosis = Evidence<unknown> &
  Place & {
    analyzer: Analyzer;
    scope: Scope;
    server?: string;
    gaps: Gap[];
    releases?: ReleaseCount;
    findings: Finding[];
    waiting: Wait[];
    /** The waits whose cause is known, as the findings that they will become. They change no exit code. */
    young: Finding[];
    /** Faults that no two reads agreed on. */
    unconfirmed: Finding[];
    /** Those in scope that `--ignore` names. */
    ignored: Finding[];
    acceptances: Acceptances;
    /** What each entry of `--accept` matches in scope. None of that is among `findings` or `waiting`. */
    accepted: Accepted[];
    ownersOf: OwnersOf;
    /** A snapshot's own scope. */
    within?: ObjectRef[];
    /** What the checks gave, before the scope narrowed it. */
    judgement: Judgement;
    assessments(): Assessment[];
    select(scope: Scope): ObjectRef[];
    isInScope(object: ObjectRef): boolean;
    /** In watch mode, the one key that it covers. */
    key?: string;
  };

/** The part of the scope that concerns a system; undefined if every target belongs to another. */
export function scopeFor(
  { targetTypes = [] }: { targetTypes?: TargetType[] },
  scope: Scope,
): Scope | undefined {
  const targets = scope.targets.filter((target) => targetTypes.includes(target.type));
  return targets.length === 0 && scope.targets.length > 0 ? undefined : { ...scope, targets };
}

/** Judges every object, and then keeps what the user asked about. */
export function analyze(
  { analyzer, facts, now, gaps: ofReads }: Pick<Diagnosis, "analyzer" | "facts" | "now" | "gaps">,
  { scope, settings, isIgnored, accepted, server, key, timer, within }: AnalysisOptions,
): Diagnosis {
  const evidence = { facts, now, settings };
  const results = analyzer
    .check(evidence)
    .filter((result) => key === undefined || result.key === key)
    .map(withCause);
  const judgement = judge(timer?.measure(results, now) ?? results, evidence);

  const recorded = within && new Set(within.map(describeRef));
  const select = (wanted: Scope): ObjectRef[] =>
    analyzer.select(facts, wanted).filter((object) => recorded?.has(describeRef(object)) ?? true);
  const selected = isEverything(scope) && !within ? undefined : new Set(select(scope).map(describeRef));
  const isInScope = (object: ObjectRef): boolean => selected?.has(describeRef(object)) ?? true;
  const shownOf = (all: Finding[]): Finding[] =>
    findingsFor(all, isInScope).map((found) => ({
      ...(settings.showsMessages ? withMessage(found) : found),
      server,
    }));
  const byIgnored = Map.groupBy(shownOf(judgement.findings), (found) => isIgnored?.(found) === true);
  let owners: OwnersOf | undefined;
  const ownersOf: OwnersOf = (object, isHeldUp) => {
    owners ??= analyzer.ownersIn?.(facts) ?? ((one): ObjectRef[] => [one]);
    return owners(object, isHeldUp);
  };
  const acceptances = new Acceptances(accepted?.() ?? [], ownersOf, now);
  const faulty = new Set(judgement.findings.filter(isFault).map(({ object }) => describeRef(object)));
  const waiting = groupsOf(judgement.waits, ({ object }) => describeRef(object))
    .map(([first]) => first)
    .filter(({ object }) => isInScope(object) && !faulty.has(describeRef(object)));

  let assessed: Assessment[] | undefined;
  const assessments = (): Assessment[] => {
    assessed ??= analyzer.assess(evidence);
    return assessed;
  };
  const { gaps: unread = [], releases } = analyzer.coverage?.(evidence, isInScope) ?? {};
  const diagnosis = withoutAccepted({
    ...evidence,
    acceptances,
    accepted: [],
    ownersOf,
    within,
    analyzer,
    scope,
    server,
    key,
    select,
    isInScope,
    judgement,
    assessments,
    waiting,
    young: shownOf(judgement.young).filter(
      (found) => !isIgnored?.(found) && acceptances.ofFinding(found).length === 0,
    ),
    releases,
    findings: byIgnored.get(false) ?? [],
    ignored: byIgnored.get(true) ?? [],
    unconfirmed: [],
    gaps: ofReads,
  });
  // A watcher's key holds only a part of what its objects' verdicts rest on.
  const ofDoubts = key === undefined ? gapsBehind(diagnosis) : [];
  return { ...diagnosis, gaps: withGaps(ofReads, [...unread, ...ofDoubts]) };
}

function withoutAccepted(diagnosis: Diagnosis): Diagnosis {
  const { acceptances, findings, waiting } = diagnosis;
  if (acceptances.entries.length === 0) return diagnosis;
  const counted = findings.flatMap((finding) => {
    if (acceptances.ofFinding(finding).length === 0) return finding;
    const beyond = acceptances.heldUpBeyond(finding);
    return beyond.length > 0 ? stillCounting(finding, beyond) : [];
  });
  const verdicts = verdictsOf({ ...diagnosis, findings: counted });
  return {
    ...diagnosis,
    findings: counted,
    accepted: acceptedAmong(acceptances, findings, waiting),
    waiting: waiting.flatMap((wait) => {
      const verdict = verdicts.own(wait.object);
      return verdict.state === "accepted" ? [] : "wait" in verdict ? verdict.wait : wait;
    }),
  };
}

export function isEverything({ targets, namespace, selector, clusterSelector }: Scope): boolean {
  return targets.length === 0 && !namespace && !selector && !clusterSelector;
}

/** Those on an object in scope, and those that hold one up. */
function findingsFor(findings: Finding[], isInScope: (object: ObjectRef) => boolean): Finding[] {
  const reaches = new Map<ObjectRef[], boolean>();
  return findings.flatMap((found) => {
    const { object, holdsUp, next } = found;
    if (isInScope(object)) return found;
    return holdsUp && reaches.getOrInsertComputed(holdsUp, () => holdsUp.some(isInScope))
      ? { ...found, next: next.map((step) => ({ ...step, isOutsideScope: true })) }
      : [];
  });
}

function gapsBehind({ assessments, isInScope, findings, server }: Diagnosis): Gap[] {
  const doubted = assessments().filter(
    ({ object, doubt }) => doubt?.weight === "essential" && isInScope(object),
  );
  // A fault in a file gives no all-clear, so it keeps its exit code. One in a cluster is yet to be confirmed.
  const faults = server === undefined ? findings.filter(isFault) : [];
  const hasError = faults.some(({ severity }) => severity === "error");
  const faulty = new Set(faults.map(({ object }) => describeRef(object)));
  const isEssential = ({ object, doubt }: Assessment): boolean =>
    !(doubt?.isAboutOthers && (hasError || faulty.has(describeRef(object))));
  return groupsOf(doubted, ({ doubt }) => doubt?.what).map((alike) => ({
    what: alike[0].doubt?.what ?? "",
    cause: "omitted",
    reason: `not in the input for ${count(alike.length, "object")}`,
    essential: alike.some(isEssential),
  }));
}

/** A read that failed, or was skipped, says more than that its objects are lacking. A dump's omission says less. */
function withGaps(ofReads: Gap[], ofChecks: Gap[]): Gap[] {
  const explained = new Set(
    ofReads.filter(({ cause, essential }) => essential || cause === "skipped").map(({ what }) => what),
  );
  const own = groupsOf(
    ofChecks.filter(({ what }) => !explained.has(what)),
    ({ what }) => what,
  ).map((alike) => alike.find(({ essential }) => essential) ?? alike[0]);
  const covered = new Set(own.map(({ what }) => what));
  return [...own, ...ofReads.filter(({ what }) => !covered.has(what))];
}

const selections: WeakMap<Diagnosis, ObjectRef[]> = new WeakMap();

export function selectedIn(diagnosis: Diagnosis): ObjectRef[] {
  return selections.getOrInsertComputed(diagnosis, ({ select, scope }) => select(scope));
}

function withCause(result: Finding | Wait): Finding | Wait {
  if (!isFinding(result) || !result.cause) return result;
  const { cause, evidence, grace } = result;
  return {
    ...result,
    evidence: { cause: cause.name, ...evidence },
    grace: cause.canPassByItself ? grace : undefined,
  };
}

function withMessage(finding: Finding): Finding {
  const message = finding.upstreamMessage
    ?.open()
    .trim()
    .replace(/\s*\n\s*/g, " ");
  if (!message) return finding;
  const next = finding.next.filter(({ kubectl }) => !kubectl?.includes(SHOW_MESSAGES));
  return { ...finding, evidence: { ...finding.evidence, message }, next };
}
