import type { Evidence, Settings } from "#analysis/analyzer.ts";
import type { Basis } from "#analysis/confirmer.ts";
import { type Diagnosis, selectedIn } from "#analysis/diagnosis.ts";
import type { Finding } from "#analysis/finding.ts";
import { findingId } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import type { Right } from "#kube/access.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import type { Precondition, Write } from "./write.ts";

/** Whether the cluster shows that a repair has worked. `moot` means that its object is gone. */
export type Effect = "seen" | "awaited" | "moot" | { failure: string; instead?: Step[] };

/** One kind of repair. Help, RBAC, the journal and the outcome all follow from this record. */
export type Action<Facts = unknown> = {
  name: string;
  /** What it risks. An action that has one runs only if `--allow` names it. */
  risk?: string;
  rights: Right[];
  /** False where writing the old state back would not take the effect back, so that `undo` skips it. */
  isReversible: boolean;
  /** It runs only once the plan's other repairs have been written. */
  runsLast?: boolean;
  /** What a pending repair waits for. */
  awaits: string;
  /** A repair is never healed while its finding remains. This looks for what else must show. */
  effect?(facts: Facts, repair: Repair): Effect;
};

/** Why a repair does not run now. */
export type Hold =
  | { type: "blocked"; reason: string; instead?: Step[] }
  /** By something that should pass, such as an earlier wave, and so is worth waiting for. */
  | { type: "deferred"; reason: string }
  /** In watch mode, because its object keeps breaking. */
  | { type: "backing-off"; reason: string };

export type RepairState = { type: "ready" } | Hold;

export const READY: RepairState = { type: "ready" };

/** `instead` is what else would help. */
export function blocked(reason: string, instead?: Step[]): Hold {
  return { type: "blocked", reason, instead };
}

export function blockedBy(obstacle: string | undefined): Hold | undefined {
  return obstacle ? blocked(obstacle) : undefined;
}

export function deferred(reason: string): Hold {
  return { type: "deferred", reason };
}

/** What an action makes of one object. */
export type Draft = {
  summary: string;
  /** Where the proven values come from. */
  source?: string;
  /** In order. A function, because a plan made from a snapshot file has no values to write. */
  writes(): Write[];
  /** Taking the writes back is right only while these hold. */
  undoneIf?(): Precondition[];
};

export type Repair = Draft & {
  object: ObjectRef;
  /** The finding that it repairs; null for one that was asked for without a finding. */
  code: string | null;
  action: Action;
  state: RepairState;
  /** For a single event, such as a redeploy: the state that it was decided on. That is confirmed like a finding. */
  basis?: Basis;
  /** The downstream cluster that it is for. */
  cluster?: string;
  /** What is still unknown once it has worked. */
  caveat?: string;
};

export function isReady({ state }: Repair): boolean {
  return state.type === "ready";
}

/** It runs now, or once what it waits for has passed. */
export function isComing({ state }: Repair): boolean {
  return state.type === "ready" || state.type === "deferred";
}

export function holdOn({ state }: Repair): Hold | undefined {
  return state.type === "ready" ? undefined : state;
}

export function repairId({ action, object }: Repair): string {
  return `${action.name} ${describeRef(object)}`;
}

/** A single event, such as a redeploy. Its effect is looked for in the objects, and not in a finding's absence. */
export function runsOnce({ basis }: Repair): boolean {
  return basis !== undefined;
}

export function seenIf(isSeen: boolean | undefined): Effect {
  return isSeen ? "seen" : "awaited";
}

/** What a system is asked to repair. */
export type PlanRequest = {
  /** Confirmed, in scope, and with a repair. */
  findings: Finding[];
  /** The objects that get an action which needs no finding, if it is allowed: those of explicit targets. */
  requested: ObjectRef[];
  isInScope(object: ObjectRef): boolean;
  /** A person named what is in scope, and is there to see the plan. */
  isTargeted: boolean;
  /** In watch mode, the key that is being reconciled. */
  key?: string;
};

/** The repairs of one key. */
export type Plan = {
  about: ObjectRef;
  /** The API server that it was planned for, and the only one that its writes may go to. */
  server?: string;
  repairs: Repair[];
  /** What running them sets off. */
  effects: string[];
  /** The change that they let roll out, such as "Commit 28798605". `undo` does not take it back. */
  releases?: string;
  /** Sent once, after the repairs, such as one nudge for a Bundle of 500 deployments. */
  closing?(): Write[];
};

/** Turns a system's findings into writes. It does no I/O. */
export type Repairer<Facts = unknown> = {
  actions: Action<Facts>[];
  /** What else `--allow` can name, each with what it risks: things that only some repairs set off. */
  optIns?: Record<string, string>;
  plan(evidence: Evidence<Facts>, request: PlanRequest): Omit<Plan, "server">[];
};

/** Without another hold, it is blocked for as long as `--allow` lacks what the finding names. */
export function repairFor(
  { object, code, repair }: Finding,
  { hold, ...draft }: Omit<Repair, "object" | "code" | "state"> & { hold?: Hold },
  { allow }: Settings,
): Repair {
  return { object, code, ...draft, state: hold ?? lacksPermission(repair?.allow ?? [], allow) ?? READY };
}

export function lacksPermission(needed: string[], allowed: ReadonlySet<string>): Hold | undefined {
  return needed.every((action) => allowed.has(action))
    ? undefined
    : blocked(`needs --allow ${needed.join(",")}`);
}

/** The objects that explicit targets select. In watch mode a target only narrows the scope. */
export function requestedIn(diagnosis: Diagnosis): ObjectRef[] {
  return diagnosis.scope.targets.length > 0 && diagnosis.key === undefined ? selectedIn(diagnosis) : [];
}

const TRIED: Hold = blocked(
  "it was tried once, and the fault is back; remove the cause, and run heal by hand",
);

export function plansFor(
  repairer: Repairer | undefined,
  diagnosis: Diagnosis,
  requested: ObjectRef[] = requestedIn(diagnosis),
): Plan[] {
  const { key, server } = diagnosis;
  const accepted = new Set(
    diagnosis.accepted
      .flatMap((one) => [...one.findings, ...one.waits])
      .map(({ object }) => describeRef(object)),
  );
  const isAccepted = (object: ObjectRef): boolean =>
    accepted.has(describeRef(object)) || diagnosis.acceptances.covering(object).length > 0;
  const isInScope = (object: ObjectRef): boolean => diagnosis.isInScope(object) && !isAccepted(object);
  const findings = diagnosis.findings.filter(
    (finding) => finding.repair && diagnosis.isInScope(finding.object),
  );
  const isTargeted = key === undefined && diagnosis.scope.targets.some(({ name }) => name);
  const request = {
    findings,
    requested: requested.filter((one) => !isAccepted(one)),
    isInScope,
    isTargeted,
    key,
  };
  const plans = repairer?.plan(diagnosis, request) ?? [];
  const tried = new Set(
    findings.filter(({ repair }) => key !== undefined && repair?.wasTried).map(findingId),
  );
  const unlessTried = (repair: Repair): Repair =>
    tried.has(findingId(repair)) ? { ...repair, state: TRIED } : repair;
  return plans
    .filter(({ repairs }) => repairs.length > 0)
    .map((plan) => ({ ...plan, repairs: plan.repairs.map(unlessTried), server }));
}
