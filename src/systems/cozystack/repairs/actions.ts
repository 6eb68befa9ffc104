import { mayPatch, type Right } from "#kube/access.ts";
import { type Action, type Effect, seenIf } from "#repair/plan.ts";
import type { Facts } from "../facts/derive.ts";
import { API_WORKLOADS, DEFINITIONS } from "../sources/index.ts";

const PATCH_WORKLOAD: Right[] = Object.values(API_WORKLOADS).map(({ resource }) => mayPatch(resource));

function hashEffect({ workload }: Facts): Effect {
  return workload ? seenIf(workload.hash !== null) : "moot";
}

export const NUDGE: Action<Facts> = {
  name: "nudge",
  rights: DEFINITIONS.map(({ resource }) => mayPatch(resource)),
  isReversible: false,
  awaits: "the controller to write the hash",
  effect: hashEffect,
};

export const REHASH: Action<Facts> = {
  name: "rehash",
  rights: PATCH_WORKLOAD,
  isReversible: true,
  awaits: "the pod template to hold the definitions' hash",
  effect: hashEffect,
};

export const RESTART: Action<Facts> = {
  name: "restart",
  risk: "Replace the Pods of cozystack-api.",
  rights: PATCH_WORKLOAD,
  // Taking the annotation off again would only roll the Pods a second time.
  isReversible: false,
  awaits: "the old Pods to be replaced",
  effect: ({ workload }: Facts): Effect => (workload ? seenIf(workload.hasOldPods === false) : "moot"),
};

export const ACTIONS: Action<Facts>[] = [NUDGE, REHASH, RESTART];
