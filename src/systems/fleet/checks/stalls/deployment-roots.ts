// This describes each cause that keeps an agent from installing.

import { distance } from "fastest-levenshtein";
import { because, cannotPass, errorNamed } from "#analysis/errors/explain.ts";
import { withAge } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { DOWNSTREAM_FLAG, showMessagesStep, targetWords } from "#analysis/step.ts";
import { earliest } from "#kube/metadata.ts";
import { type Address, addressOf } from "#store/source.ts";
import type { AgentError } from "../../api/conditions.ts";
import { splitId } from "../../api/names.ts";
import type { Dependency } from "../../api/shapes.ts";
import { bundleInputs, clusterInputs, deploymentInputs } from "../../facts/inputs.ts";
import type { DeploymentInGroup } from "../../facts/state.ts";
import { stateOf, waitingSince } from "../../facts/state.ts";
import type { ClusterFacts, DeploymentFacts, FleetFacts } from "../../facts/types.ts";
import { resolveDependencies } from "../../model/dependencies.ts";
import { BUNDLE_DEPLOYMENTS, CONTENTS } from "../../sources/management.ts";
import { agentSteps, agentStepsFor } from "../cures/downstream.ts";
import { agentErrorCure, mainCureOf } from "../cures/errors.ts";
import { resourceCure } from "../cures/resources.ts";
import type { Troubled } from "../cures/settings.ts";
import { settingStep } from "../cures/settings.ts";
import { describeWorkloads, unreadyWalksOf } from "../cures/workloads.ts";
import { releaseEvidence } from "../release-evidence.ts";
import { workloadStateOf } from "../workload-state.ts";
import { nudged } from "./bundles.ts";
import { STALL_CAUSES } from "./causes.ts";
import { describeResources, type Root } from "./root.ts";

export function describeAgentError(
  error: AgentError,
): Pick<Root, "cause" | "message" | "isPermanent" | "isRetried"> {
  const { cause = "helm-error", headline = "The agent fails to install the release" } = mainCureOf(error);
  return {
    cause: STALL_CAUSES[cause],
    message: because(headline, error),
    isPermanent: error.isFinal || cannotPass(error),
    isRetried: cause === "field-conflict" ? undefined : !error.isFinal,
  };
}

function at(placed: DeploymentInGroup): Pick<Root, "object" | "inputs" | "since" | "progress"> {
  const { deployment } = placed;
  return {
    object: deployment.ref,
    since: waitingSince(placed),
    progress: deployment.appliedId,
    inputs: waitInputs(deployment),
  };
}

function waitInputs(deployment: DeploymentFacts): Address[] {
  const content = deployment.content
    ? [addressOf(CONTENTS, { name: splitId(deployment.id ?? "").content })]
    : [];
  return [...deploymentInputs(deployment), ...clusterInputs(deployment), ...content];
}

export function agentRoot(cluster: ClusterFacts, deployment: DeploymentFacts, now: number): Root {
  const { ref, lastSeen } = cluster;
  return {
    object: ref,
    cause: STALL_CAUSES["agent-not-applying"],
    ...withAge(
      "The cluster's agent checked in ",
      now - Date.parse(lastSeen ?? ""),
      " ago, but neither installs its deployments nor reports an error.",
    ),
    waitMessage: "The agent has yet to install a change.",
    progress: `${deployment.ref.name} ${deployment.appliedId}`,
    details: { lastSeen: lastSeen ?? null },
    next: [
      ...(deployment.running
        ? []
        : [
            {
              note: "The agent is alive. An upgrade that keeps failing on a field conflict looks like this, and only the release shows it:",
              kubectl: ["fleetdoctor", "diagnose", ...targetWords(ref), DOWNSTREAM_FLAG],
            } satisfies Step,
          ]),
      ...agentSteps(cluster),
    ],
    inputs: waitInputs(deployment),
  };
}

export function contentRoot({ deployment, group }: DeploymentInGroup): Root {
  const { content } = splitId(deployment.id ?? "");
  const isDeleting = deployment.content === "deleting";
  const message = `Content ${content.slice(0, 14)}…, which holds the Bundle's files, is ${isDeleting ? "being deleted" : "missing"}.`;
  const look: Step = {
    note: isDeleting
      ? "Once its finalizers are gone, the Bundle's next pass stores it again."
      : "That Content belongs to an earlier commit. Only a rollout of the present commit replaces it.",
    kubectl: ["get", `content.fleet.cattle.io/${content}`, "-o", "jsonpath={.metadata}"],
  };
  // Each pass stores the Content of the Bundle as it is now.
  const cause =
    !isDeleting && group.bundle?.content === content
      ? nudged(group, STALL_CAUSES["content-missing"], message)
      : { cause: STALL_CAUSES["content-missing"], message, next: [look] };
  return {
    ...cause,
    object: group.ref,
    progress: deployment.appliedId,
    details: { content },
    inputs: [...waitInputs(deployment), ...bundleInputs(group)],
  };
}

export function helmRoot(placed: Troubled, error: AgentError): Root {
  const { deployment, group } = placed;
  const { repair, next } = agentErrorCure(placed, error);
  const root = {
    ...at(placed),
    ...describeAgentError(error),
    about: group.ref,
    explanation: error,
    details: { cluster: deployment.cluster, release: deployment.release, ...releaseEvidence(deployment) },
    repair,
    next: error.masked ? [...next, showMessagesStep(group.bundle ? group.ref : deployment.ref)] : next,
  };
  const isOfWorkloads = errorNamed(error, "hook-failed", "hook-timeout", "wait-timeout", "webhook-down");
  return isOfWorkloads ? withWorkloads(root, deployment) : root;
}

function withWorkloads(root: Root, deployment: DeploymentFacts): Root {
  const { brokenSince: ofPods, evidence } = workloadStateOf(deployment);
  // Each try of a hook makes a new Pod, so the agent's error is the older evidence.
  const brokenSince = ofPods && earliest(ofPods, deployment.error?.since);
  const message = `${root.message} ${describeWorkloads(deployment)}`.trim();
  return {
    ...root,
    message,
    walks: unreadyWalksOf(deployment),
    brokenSince,
    details: { ...root.details, ...evidence },
  };
}

export function missingDependencyRoot(placed: Troubled, dependency: Dependency): Root {
  const { name } = dependency;
  return {
    ...at(placed),
    about: placed.group.ref,
    cause: STALL_CAUSES["dependency-missing"],
    isCauseKnown: true,
    message: `The deployment depends on ${name ? `Bundle ${name}` : "a label selector"}, which has no deployment on this cluster.`,
    next: [
      ...renamedDependency(placed, dependency),
      withoutDependency(
        placed,
        "Make the dependency target this cluster. Or, to remove the dependency",
        (one) => one === dependency,
      ),
    ],
  };
}

/** Fleet names a Bundle after its GitRepo and its path, and people often write only the path. */
function renamedDependency(troubled: Troubled, dependency: Dependency): Step[] {
  const { facts, group, deployment } = troubled;
  const names = facts.groups
    .filter(({ ref }) => ref.namespace === group.ref.namespace && ref.name !== group.ref.name)
    .map(({ ref }) => ref.name);
  const { name } = dependency;
  if (!name || names.includes(name)) return [];
  const [meant, ...others] = names.filter((one) => one.endsWith(`-${name}`) || distance(one, name) <= 2);
  if (!meant || others.length > 0) return [];
  const dependsOn = deployment.dependsOn?.map((one) => (one === dependency ? { ...one, name: meant } : one));
  return [settingStep(troubled, `There is a Bundle ${meant}. If that one is meant`, { dependsOn })];
}

function withoutDependency(
  troubled: Troubled,
  goal: string,
  isDropped: (dependency: Dependency) => boolean,
): Step {
  return settingStep(troubled, goal, {
    dependsOn: troubled.deployment.dependsOn?.filter((one) => !isDropped(one)),
  });
}

export function cycleRoot(facts: FleetFacts, cycle: DeploymentInGroup[]): Root {
  // Every member of the cycle must arrive at the same root.
  const members = cycle.toSorted((a, b) => (a.deployment.ref.name < b.deployment.ref.name ? -1 : 1));
  const [first] = members as [DeploymentInGroup];
  const inCycle = resolveDependencies(
    first.deployment,
    members.map(({ deployment }) => deployment),
  )
    .filter(({ meant }) => meant.length > 0)
    .map(({ dependency }) => dependency);
  return {
    ...at(first),
    about: first.group.ref,
    cause: STALL_CAUSES["dependency-cycle"],
    message: `These Bundles depend on each other: ${members.map(({ deployment }) => deployment.ref.name).join(", ")}.`,
    next: [
      withoutDependency({ ...first, facts }, `To have ${first.group.ref.name} go first`, (one) =>
        inCycle.includes(one),
      ),
    ],
    inputs: members.map(({ deployment }) => addressOf(BUNDLE_DEPLOYMENTS, deployment.ref)),
  };
}

/** Gives the root for a deployment that is installed without an error, and that others still wait for. */
export function installedRoot(placed: Troubled): Root {
  const { deployment, group } = placed;
  const common = { ...at(placed), about: group.ref, explanation: deployment.unmet };
  if (deployment.isForcedSyncDue) {
    const message = "A forced sync has reached this deployment, and the agent has not carried it out.";
    return {
      ...common,
      cause: STALL_CAUSES["force-sync-unapplied"],
      message,
      next: agentStepsFor(placed.facts, deployment),
    };
  }
  const message = `Other deployments wait for this one. Its release is installed, but ${describeResources(stateOf(deployment), deployment.unready)}.`;
  const root = {
    ...common,
    // Fleet's counts of replicas are no cause.
    explanation: deployment.unmet && { text: deployment.unmet.text },
    since: deployment.unready?.since ?? common.since,
    isPermanent: workloadStateOf(deployment).hasGivenUp,
    cause: STALL_CAUSES["dependency-not-ready"],
    message,
    ...resourceCure(placed),
  };
  return withWorkloads(root, deployment);
}
