// Commands for a downstream cluster. Each names a context, so that it cannot reach the management cluster by mistake.

import type { Step } from "#analysis/step.ts";
import { patchStep, targetWords } from "#analysis/step.ts";
import { groupOf, idOf, parseId, refOf } from "#kube/objects.ts";
import { LABEL } from "../../api/labels.ts";
import { DEFAULT_SYSTEM_NAMESPACE, LOCAL_CLUSTER } from "../../api/names.ts";
import { CLUSTER } from "../../api/resources.ts";
import type { DeployedResource } from "../../api/shapes.ts";
import type { ClusterFacts, DeploymentFacts, FleetFacts } from "../../facts/types.ts";
import { fleetWords } from "./settings.ts";

/** The one that its release was read through, or else the name that Rancher's kubeconfig has for the cluster. */
export function kubeContextOf({ running, displayName, cluster = "" }: DeploymentFacts): string | undefined {
  return running?.route?.context ?? contextNamed(parseId(cluster).name, displayName);
}

function contextNamed(name: string, displayName?: string): string | undefined {
  return name === LOCAL_CLUSTER ? undefined : displayName || name || "CONTEXT";
}

/** None for a kind or a name that could be taken for a flag: the agent reports them, and is trusted less. */
export function resourceStep(
  deployment: DeploymentFacts,
  resource: DeployedResource,
  note: string | undefined,
  [verb = "", ...rest]: string[],
): Step[] {
  const { apiVersion = "", kind = "", namespace, name = "" } = resource;
  const type = [kind.toLowerCase(), groupOf(apiVersion)].filter(Boolean).join(".");
  if (!/^[a-z][a-z\d.-]*$/.test(type)) return [];
  return [
    {
      note,
      kubectl: [verb, ...targetWords({ kind, namespace, name }, type), ...rest],
      context: kubeContextOf(deployment),
    },
  ];
}

/** The agent's Pod and log, and a new agent where Fleet can install one. */
export function agentSteps(cluster: ClusterFacts): Step[] {
  const { ref, labels, agentNamespace = DEFAULT_SYSTEM_NAMESPACE, kubeconfigSecret } = cluster;
  const { agentGeneration = 0, deployedAgentGeneration = 0 } = cluster;
  const context = contextNamed(ref.name, labels?.[LABEL.displayName]);
  const pods = ["-l", "app=fleet-agent", "-n", agentNamespace];
  const steps = [
    { note: "See that the agent's Pod runs, and read its log:", kubectl: ["get", "pods", ...pods], context },
    { kubectl: ["logs", ...pods, "--tail=50"], context },
    {
      note: "If it hangs, restart it. That cuts off a Helm operation that is under way:",
      kubectl: ["delete", "pods", ...pods],
      context,
    },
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
    patchStep(fleetWords(ref), { spec: { redeployAgentGeneration: agentGeneration + 1 } }, note),
  ];
}

export function agentStepsFor({ clusters }: FleetFacts, { cluster }: DeploymentFacts): Step[] {
  const own = clusters.find(({ ref }) => idOf(ref) === cluster);
  return agentSteps(own ?? { ref: refOf(CLUSTER.kind, parseId(cluster ?? "")) });
}
