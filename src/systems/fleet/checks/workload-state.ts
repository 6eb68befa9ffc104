// How badly a deployment's workloads are off: from the walk where there is one, and otherwise from Fleet's summary.

import { ERRORS } from "#analysis/errors/catalogue.ts";
import { earliest } from "#kube/metadata.ts";
import { evidenceOf } from "#workloads/words.ts";
import type { DeploymentFacts } from "../facts/types.ts";
import { unreadyWalksOf } from "./cures/workloads.ts";

/** kstatus gives the first count that falls short. Each of these three is 0 only if no Pod is available. */
const NONE_AVAILABLE = /^(?:Available|Ready|Replicas): 0\/[1-9]/;
const ONLY_COUNTS = /^(?:Available|Ready|Replicas|Updated): /;
const GIVEN_UP = (["progress-deadline", "job-failed"] as const).map((name) => ERRORS[name].words?.({}, ""));

export type WorkloadState = {
  isDown: boolean;
  hasGivenUp: boolean;
  isCauseKnown: boolean;
  brokenSince?: string;
  evidence: Record<string, unknown>;
};

export function workloadStateOf(deployment: DeploymentFacts): WorkloadState {
  const { live, unready } = deployment;
  const walks = unreadyWalksOf(deployment);
  const read = new Set(
    live?.workloads.flatMap(({ object, state }) =>
      state === "unread" ? [] : `${object.kind}/${object.name}`,
    ),
  );
  const reasons = (unready?.nonReady ?? []).flatMap(({ kind, name, reasons: own }) =>
    read.has(`${kind}/${name}`) ? [] : own,
  );
  const troubles = walks.flatMap(({ trouble }) => trouble ?? []);
  // An application that is slow to start fails its probe too, for as long as it is allowed to.
  const lasting = troubles.filter(({ cause, hasRestarted }) => cause !== "probe" || hasRestarted);
  const { commit, previous } = live?.change ?? {};
  return {
    isDown: walks.some((walk) => walk.isDown) || reasons.some((reason) => NONE_AVAILABLE.test(reason)),
    hasGivenUp: walks.some((walk) => walk.hasGivenUp) || reasons.some((reason) => GIVEN_UP.includes(reason)),
    isCauseKnown: troubles.length > 0 || reasons.some((reason) => !ONLY_COUNTS.test(reason)),
    brokenSince: earliest(...lasting.map(({ since }) => since)),
    evidence: walks.length > 0 ? { workloads: walks.map(evidenceOf), commit, previousCommit: previous } : {},
  };
}
