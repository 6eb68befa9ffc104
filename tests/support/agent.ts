import type { ControlPlane } from "./control-plane.ts";
import { stateOf } from "./fleet.ts";
import { pathOf } from "./objects.ts";

/** Does what Fleet's agent does for a deployment without an applied ID. Gives the values that it installed. */
export async function answerAsAgent(cluster: ControlPlane, deployment) {
  const { spec, status, live, isSound } = await stateOf(cluster, deployment);
  if (status.appliedDeploymentID || !isSound) return undefined;
  const release = `apps/web:${Number(status.release?.split(":")[1] ?? 1) + 1}`;
  await cluster.call("PATCH", `${pathOf(deployment)}/status`, {
    status: { appliedDeploymentID: spec.deploymentID, release },
  });
  return live;
}
