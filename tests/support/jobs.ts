import type { ControlPlane } from "./control-plane.ts";
import { collectionPath, load } from "./objects.ts";

/** Writes what the kubelet and the Job controller would, once a Job's command has ended. */
export async function finishJob(cluster: ControlPlane, job, failure?: string) {
  const { name, namespace, uid } = job.metadata;
  const now = new Date().toISOString().replace(/\.\d+/, "");
  const condition = (type: string, reason: string) => ({
    type,
    status: "True",
    reason,
    lastTransitionTime: now,
  });
  const status =
    failure === undefined
      ? {
          succeeded: 1,
          completionTime: now,
          conditions: ["SuccessCriteriaMet", "Complete"].map((type) => condition(type, "CompletionsReached")),
        }
      : {
          failed: 1,
          conditions: ["FailureTarget", "Failed"].map((type) => condition(type, "BackoffLimitExceeded")),
        };
  if (failure !== undefined) {
    const container = { name: "main", image: "none" };
    const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default", namespace } };
    await cluster.send("POST", collectionPath(account), account);
    await load(cluster, [
      {
        apiVersion: "v1",
        kind: "Pod",
        metadata: { name: `${name}-${uid.slice(0, 5)}`, namespace, labels: { "job-name": name } },
        spec: { containers: [container], restartPolicy: "Never" },
        status: {
          containerStatuses: [{ ...container, state: { terminated: { exitCode: 1, message: failure } } }],
        },
      },
    ]);
  }
  await cluster.call("PATCH", `/apis/batch/v1/namespaces/${namespace}/jobs/${name}/status`, {
    metadata: { uid },
    status: { startTime: now, ...status },
  });
}
