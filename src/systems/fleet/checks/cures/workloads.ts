// These steps say what to do about a deployment whose workloads were followed to their containers.

import type { Step } from "#analysis/step.ts";
import { DOWNSTREAM_FLAG, patchStep, targetWords } from "#analysis/step.ts";
import { describeRef } from "#kube/objects.ts";
import { distinctBy } from "#support/collections.ts";
import { workloadCure } from "#workloads/cures.ts";
import type { Walk } from "#workloads/types.ts";
import { describeWalk } from "#workloads/words.ts";
import { isHeldBackIn } from "../../facts/progress.ts";
import type { BundleGroup, DeploymentFacts } from "../../facts/types.ts";
import { kubeContextOf } from "./downstream.ts";
import type { Troubled } from "./settings.ts";
import { authorStep, fleetTarget, objectWithSettings } from "./settings.ts";

/** Workloads with a known cause come first. */
export function unreadyWalksOf({ live }: DeploymentFacts): Walk[] {
  const unready = live?.workloads.filter(({ state }) => state === "not-ready") ?? [];
  return unready.sort((a, b) => Number(!a.trouble) - Number(!b.trouble));
}

/** Whole sentences on each workload that is not ready, and on the commit that changed it. Empty without a walk. */
export function describeWorkloads(deployment: DeploymentFacts): string {
  const { object, commit, previous } = deployment.live?.change ?? {};
  const ofChange =
    object &&
    `Commit ${commit?.slice(0, 8)} changed ${describeRef(object)}, and ${previous?.slice(0, 8)} was deployed before it.`;
  return [...unreadyWalksOf(deployment).map(describeWalk), ofChange].filter(Boolean).join(" ");
}

/** The steps on the workload's cluster, for a walk that is not about the release's own objects. */
export function stepsOn(context: string | undefined, walk: Walk | undefined): Step[] {
  return walk ? workloadCure(walk).steps.map((step) => ({ ...step, context })) : [];
}

/** First stop the commit, then go back, and then the ways to go forward. Empty without a walk. */
export function workloadSteps(troubled: Troubled): Step[] {
  const { deployment } = troubled;
  const walks = unreadyWalksOf(deployment);
  const steps = walks.flatMap((walk) => stepsOn(kubeContextOf(deployment), walk));
  const changes = [...new Set(walks.flatMap((walk) => workloadCure(walk).change ?? []))];
  const forward = changes.length > 0 ? [authorStep(troubled, changes.join(". "))] : [];
  return [...undoSteps(troubled), ...distinctBy(steps, (step) => JSON.stringify(step)), ...forward];
}

function undoSteps({ group, deployment }: Troubled): Step[] {
  const { commit, previous } = deployment.live?.change ?? {};
  if (!commit || objectWithSettings(group)) return [];
  const note = `To go back, revert that commit and push. If one push brought several commits, the change may be in any after ${previous?.slice(0, 8)}:`;
  return [...pauseSteps(group), { note, git: ["revert", commit] }];
}

const spreading: WeakMap<BundleGroup, boolean> = new WeakMap();

/** The job of the next commit writes the Bundle's spec anew, and so ends this pause by itself. */
function pauseSteps(group: BundleGroup): Step[] {
  const { ref, bundle, deployments } = group;
  const isSpreading = spreading.getOrInsertComputed(
    group,
    () => Boolean(bundle?.undeployed?.length) || deployments.some(isHeldBackIn(group)),
  );
  const note =
    "The commit has not reached every cluster yet. First pause the Bundle. The next commit ends the pause:";
  return bundle && !bundle.isPaused && isSpreading
    ? [patchStep(fleetTarget(ref), { spec: { paused: true } }, note)]
    : [];
}

/** This is the step for a deployment whose cluster was not read. */
export function lookDownstreamSteps({ ref, live, running }: DeploymentFacts): Step[] {
  if (running || live?.workloads.some(({ state }) => state !== "unread")) return [];
  const note = "To see why, follow the deployment to its Pods on that cluster:";
  return [{ note, kubectl: ["fleetdoctor", "diagnose", ...targetWords(ref, "bd"), DOWNSTREAM_FLAG] }];
}
