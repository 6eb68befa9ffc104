// Commands for a downstream cluster. Each names a context, so that it cannot reach the management cluster by mistake.

import { errorNamed } from "#analysis/errors/explain.ts";
import type { Parts } from "#analysis/errors/record.ts";
import type { Kubectl, Step } from "#analysis/step.ts";
import { patchStep } from "#analysis/step.ts";
import { type StepTarget, targetFrom, targetsLabelled, typeWordOf } from "#analysis/step-target.ts";
import { groupOf, idOf, POD, parseId, refOf } from "#kube/objects.ts";
import { workloadCure } from "#workloads/cures.ts";
import { LABEL } from "../../api/labels.ts";
import { CONTROLLER_NAME, LOCAL_CLUSTER } from "../../api/names.ts";
import { CLUSTER } from "../../api/resources.ts";
import type { DeployedResource } from "../../api/shapes.ts";
import type { ClusterFacts, DeploymentFacts, FleetFacts } from "../../facts/types.ts";
import { fleetTarget } from "./settings.ts";

const AGENT_SELECTOR = "app=fleet-agent";

/** The one that its release was read through, or else the name that Rancher's kubeconfig has for the cluster. */
export function kubeContextOf({ running, displayName, cluster = "" }: DeploymentFacts): string | undefined {
  return running?.route?.context ?? contextNamed(parseId(cluster).name, displayName);
}

function contextNamed(name: string, displayName?: string): string | undefined {
  return name === LOCAL_CLUSTER ? undefined : displayName || name || "CONTEXT";
}

export function onCluster(deployment: DeploymentFacts, note: string | undefined, kubectl: Kubectl): Step {
  return { note, kubectl, context: kubeContextOf(deployment) };
}

/** For an entry of the deployment's status, which gives no namespace for a cluster-scoped object. */
export function resourceTarget({
  apiVersion,
  kind,
  namespace = "",
  name,
}: DeployedResource): StepTarget | undefined {
  return targetFrom({ group: apiVersion && groupOf(apiVersion), kind, namespace, name });
}

/** The object of an error. What the error leaves out is taken from the release, if just one of its objects fits. */
export function errorTarget({ resources = [] }: DeploymentFacts, parts: Parts): StepTarget | undefined {
  const fitting = resources
    .flatMap((resource) => resourceTarget(resource) ?? [])
    .filter(
      ({ group, kind, namespace, name }) =>
        kind === parts.kind &&
        name === parts.name &&
        group === (parts.group ?? group) &&
        namespace === (parts.namespace ?? namespace),
    );
  return targetFrom(parts) ?? (fitting.length === 1 ? fitting[0] : undefined);
}

/** The command that finds an object of which some part is unknown. There is none without its kind and name. */
export function lookSteps(deployment: DeploymentFacts, parts: Parts, note: string): Step[] {
  const { kind, namespace, name } = parts;
  if (!targetFrom({ group: "", namespace: "", ...parts })) return [];
  const scope = namespace ? ["-n", namespace] : ["-A"];
  const selector = `--field-selector=metadata.name=${name}`;
  return [
    onCluster(deployment, note, ["get", typeWordOf({ ...parts, kind }), ...scope, selector, "--show-labels"]),
  ];
}

/** The agent's Pod and log, and a new agent where Fleet can install one. */
export function agentSteps(cluster: ClusterFacts): Step[] {
  const { ref, labels, kubeconfigSecret, agentGeneration = 0, deployedAgentGeneration = 0 } = cluster;
  const context = contextNamed(ref.name, labels?.[LABEL.displayName]);
  const { agent } = cluster;
  const ofPods = agent?.trouble && agent.trouble.cause !== "crash" ? workloadCure(agent).steps : [];
  const steps = [
    ...[...ofPods, ...agentPodSteps(cluster)].map((step): Step => ({ ...step, context })),
    ...registrationSteps(cluster),
  ];
  if (!kubeconfigSecret || labels?.[LABEL.clusterManagement] || cluster.isAgentDisabled) return steps;
  if (agentGeneration !== deployedAgentGeneration)
    return [
      ...steps,
      { note: "A new agent has been asked for. Fleet installs it once it can reach the cluster." },
    ];
  const note =
    "If the log shows a refused login or certificate, have Fleet install a new agent. It deletes the old one first, so with a wrong server URL or CA the cluster is left without one. Try one cluster first:";
  return [
    ...steps,
    patchStep(fleetTarget(ref), { spec: { redeployAgentGeneration: agentGeneration + 1 } }, note),
  ];
}

/** An agent that has never checked in mostly cannot reach the URL that it was given, or does not trust its certificate. */
function registrationSteps({ lastSeen, importedAt, agent }: ClusterFacts): Step[] {
  const isOfConnection = errorNamed(
    agent?.log,
    "certificate",
    "no-such-host",
    "connection",
    "request-timeout",
    "no-server-given",
  );
  if (!isOfConnection && (lastSeen || !importedAt || agent?.trouble)) return [];
  const note =
    "The agent must reach apiServerURL, and apiServerCA must have signed the certificate there, also behind a load balancer. For a public certificate, set agentTLSMode to system-store. Rancher takes these from its settings server-url, cacerts and agent-tls-mode. This shows what Fleet hands out:";
  const selector = `--field-selector=metadata.name=${CONTROLLER_NAME}`;
  const show: Step = {
    note,
    kubectl: ["get", "configmaps", "-A", selector, "-o", "jsonpath={.items[*].data.config}"],
  };
  const ofNetwork: Step = {
    note: "If the address in the error is not that server's, it is the Service `kubernetes` of the agent's own cluster. Then repair that cluster's Pod network, or the firewall of its nodes.",
  };
  return errorNamed(agent?.log, "connection", "request-timeout") ? [show, ofNetwork] : [show];
}

/** An agent names its namespace when it checks in. */
function agentPodSteps({ agentNamespace }: ClusterFacts): Step[] {
  if (!agentNamespace)
    return [
      {
        note: "Find the agent's Pod, see that it runs, and read its log:",
        kubectl: ["get", "pods", "-l", AGENT_SELECTOR, "-A"],
      },
    ];
  const pods = targetsLabelled(POD, agentNamespace, AGENT_SELECTOR);
  return [
    { note: "See that the agent's Pod runs, and read its log:", kubectl: ["get", pods] },
    { kubectl: ["logs", "-l", AGENT_SELECTOR, "-n", agentNamespace, "--tail=50"] },
    {
      note: "If it hangs, restart it. That cuts off a Helm operation that is under way:",
      kubectl: ["delete", pods],
    },
  ];
}

export function agentStepsFor({ clusters }: FleetFacts, { cluster }: DeploymentFacts): Step[] {
  const own = clusters.find(({ ref }) => idOf(ref) === cluster);
  return agentSteps(own ?? { ref: refOf(CLUSTER.kind, parseId(cluster ?? "")) });
}
