// Healing a frozen Bundle releases all that was waiting, and the plan must say what that is.

import { idOf } from "#kube/objects.ts";
import type { Plan } from "#repair/plan.ts";
import { groupsOf } from "#support/collections.ts";
import { count } from "#support/words.ts";
import { LABEL } from "../api/labels.ts";
import { untargetedDeployments } from "../facts/consent.ts";
import type { BundleGroup, DeploymentFacts, ObjectFacts } from "../facts/types.ts";
import type { BundleContext, TargetState } from "./context.ts";
import { clusterName } from "./context.ts";
import { waitingDependents } from "./dependencies.ts";

/** `repaired` get their values back. `freezers` still stop the Bundle after this plan. */
export function effectsOf(
  context: BundleContext,
  repaired: Set<DeploymentFacts>,
  freezers: DeploymentFacts[],
): Pick<Plan, "effects" | "releases"> {
  const { group, bundle, targets, rollout } = context;
  const promoted = new Set(
    freezers.length > 0 ? [] : targets.filter((one) => rollout.nextPass.promoted.has(one)),
  );
  const installing = targets.filter(
    (target) =>
      !promoted.has(target) &&
      target.deployment &&
      repaired.has(target.deployment) &&
      isReadyToInstall(target.deployment),
  );
  const frozen = `the Bundle stays frozen by ${freezers.map(({ ref }) => idOf(ref)).join(", ")}.`;
  const rest =
    freezers.length > 0
      ? [`Nothing ${installing.length > 0 ? "else " : ""}rolls out yet: ${frozen}`]
      : rolloutOf(context, new Set(installing));
  const effects = [...installsOf(context, installing), ...rest];
  const commit = shortCommitOf(bundle);
  const nothing = `Nothing is waiting to roll out${commit ? `: it stays at commit ${commit}` : ""}.`;
  return {
    effects: [
      ...(effects.length > 0 ? effects : [nothing]),
      ...dependentsOf(
        context,
        [...promoted, ...installing].flatMap(({ deployment }) => deployment ?? []),
      ),
      ...uninstallsOf(group),
    ],
    releases: promoted.size + installing.length > 0 ? changeOf(bundle) : undefined,
  };
}

/** Describes what waits for these deployments, and goes on once they are ready. */
export function dependentsOf({ evidence, group }: BundleContext, deployments: DeploymentFacts[]): string[] {
  return groupsOf(waitingDependents(evidence.facts, deployments), (one) => [one.ref.name, changeOf(one)]).map(
    (alike) => {
      const clusters = alike.map(({ cluster = "" }) => ({ cluster }));
      return `${changeOf(alike[0])} of Bundle ${alike[0].ref.name} waits for this one, and can then be installed on ${named(group, clusters)}.`;
    },
  );
}

/** A forced sync gives every deployment of the Bundle a new ID. */
export function syncEffectsOf({ group, bundle, targets }: BundleContext): string[] {
  const { name } = group.ref;
  const byPause = Map.groupBy(targets, ({ isPaused }) => isPaused);
  const [active, paused] = [byPause.get(false), byPause.get(true)];
  const pace = bundle.limits ? ", within its rollout limits" : "";
  return [
    ...(active ? [`Bundle ${name} is upgraded, hooks and all${pace}, on ${named(group, active)}.`] : []),
    ...(paused ? [`Bundle ${name} is upgraded once a pause ends on ${named(group, paused)}.`] : []),
    ...uninstallsOf(group),
  ];
}

/** It has its new ID already, and only its Secret keeps the agent from installing. */
function isReadyToInstall({ id, appliedId, isPaused, isOffSchedule, values }: DeploymentFacts): boolean {
  return Boolean(id) && id !== appliedId && values.proof !== "regenerating" && !isPaused && !isOffSchedule;
}

function installsOf({ group }: BundleContext, installing: TargetState[]): string[] {
  const byChange = Map.groupBy(installing, ({ deployment }) => changeOf(deployment as DeploymentFacts));
  return [...byChange].map(([change, targets]) => {
    const pause = targets.some(({ isPaused }) => isPaused)
      ? " The pause does not stop that: Fleet could not pass it on to a frozen Bundle's deployments."
      : "";
    return `${change} is installed at once on ${named(group, targets)}, where the deployment already has the new ID.${pause}`;
  });
}

function rolloutOf(
  { group, bundle, targets: all, rollout }: BundleContext,
  installing: Set<TargetState>,
): string[] {
  const { promoted, reached, heldBy } = rollout.nextPass;
  const change = changeOf(bundle);
  const sentenceFor = (target: TargetState): keyof typeof sentences => {
    if (promoted.has(target)) return target.deployment?.isOffSchedule ? "scheduled" : "promoted";
    if (target.isPaused) return "paused";
    return reached.has(target) ? "limited" : "held";
  };
  const sentences = {
    promoted: (clusters: string): string => `${change} rolls out to ${clusters}.`,
    scheduled: (clusters: string): string =>
      `${change} is installed in the next schedule window on ${clusters}.`,
    paused: (clusters: string): string =>
      `${change} is staged, and waits for the ${bundle.isPaused ? "Bundle" : "Cluster"} to be unpaused, on ${clusters}.`,
    limited: (clusters: string): string =>
      `${change} is held back by maxUnavailable, until the others are ready, from ${clusters}.`,
    held: (clusters: string): string =>
      `Any change is held back ${heldBy === undefined ? "by the lack of a partition" : `behind partition ${heldBy || "1"}`} from ${clusters}.`,
  };
  const waiting = all.filter(
    (target) => !installing.has(target) && (target.isBehind || !reached.has(target)),
  );
  const byState = Map.groupBy(waiting, sentenceFor);
  return Object.entries(sentences).flatMap(([state, sentence]) => {
    const targets = byState.get(state as keyof typeof sentences);
    return targets ? sentence(named(group, targets)) : [];
  });
}

/** Lists every cluster by name, since this is what the user agrees to. */
function named(group: BundleGroup, targets: { cluster: string }[]): string {
  const names = targets.map(({ cluster }) => clusterName(group, cluster)).sort();
  return `${count(names.length, "cluster")} (${names.join(", ")})`;
}

function shortCommitOf({ labels }: ObjectFacts): string | undefined {
  return labels?.[LABEL.commit]?.slice(0, 8);
}

function changeOf(object: ObjectFacts): string {
  const commit = shortCommitOf(object);
  return commit ? `Commit ${commit}` : "The Bundle's latest change";
}

function uninstallsOf(group: BundleGroup): string[] {
  const untargeted = untargetedDeployments(group);
  if (untargeted.length === 0) return [];
  const clusters = untargeted.map(({ cluster, ref }) => cluster ?? idOf(ref)).join(", ");
  return untargeted.every(({ isTarget }) => isTarget === false)
    ? [
        `Fleet uninstalls ${group.ref.name} from ${count(untargeted.length, "cluster")} that it no longer targets: ${clusters}.`,
      ]
    : [`Fleet may uninstall ${group.ref.name} from clusters whose targeting could not be read: ${clusters}.`];
}
