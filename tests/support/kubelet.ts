// Stands in for the kubelets of two Nodes, beside Kubernetes' own controllers and scheduler. No container runs: each
// Pod gets the status and the Events that a kubelet would write for its spec.

import { findProgram } from "../../scripts/control-plane-assets.ts";
import type { ControlPlane } from "./control-plane.ts";
import { load, pathOf } from "./objects.ts";

const CONTROLLERS = [
  ...["deployment", "replicaset", "statefulset", "daemonset", "job", "garbage-collector", "serviceaccount"],
  ...["resourcequota", "node-lifecycle", "persistentvolume-binder", "persistentvolumeclaim-protection"],
];
const NODES = ["node-1", "node-2"];
const ROOM = { cpu: "8", memory: "16Gi", pods: "110" };
const LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";

/** The only image that the registry has. Under `private/` it wants a login. */
export const IMAGE = "registry.example.com/app:1";

const now = () => new Date().toISOString().replace(/\.\d+/, "");
const waiting = (reason: string, message?: string) => ({ state: { waiting: { reason, message } } });
const crashed = (exitCode: number, reason: string, message?: string) => ({
  ...waiting("CrashLoopBackOff", "back-off 10s restarting failed container"),
  restartCount: 1,
  lastState: { terminated: { exitCode, reason, message } },
});

export class Kubelet {
  /** The Nodes that send no heartbeat, and whose Pods are left alone. */
  readonly down = new Set<string>();
  private readonly written = new Map<string, string>();
  private isStopped = false;
  private loop: Promise<void>;

  constructor(private readonly cluster: ControlPlane) {}

  async start() {
    const { cluster } = this;
    const common = [`--kubeconfig=${cluster.kubeconfig}`, "--leader-elect=false", "--secure-port=0"];
    cluster.spawn("kube-controller-manager", [
      findProgram("kube-controller-manager"),
      `--controllers=${CONTROLLERS.map((name) => `${name}-controller`)}`,
      "--node-monitor-grace-period=20s",
      "--node-monitor-period=2s",
      "--pvclaimbinder-sync-period=2s",
      ...common,
    ]);
    cluster.spawn("kube-scheduler", [findProgram("kube-scheduler"), ...common]);
    for (const name of NODES) {
      const metadata = { name, labels: { "kubernetes.io/hostname": name } };
      await load(cluster, [{ apiVersion: "v1", kind: "Node", metadata }]);
      await cluster.call("POST", LEASES, { metadata: { name } });
    }
    this.loop = (async () => {
      for (; !this.isStopped; await Bun.sleep(700)) await this.sync();
    })();
  }

  stop() {
    this.isStopped = true;
    return this.loop;
  }

  private async sync() {
    for (const name of NODES.filter((one) => !this.down.has(one))) await this.heartbeat(name);
    for (const item of (await this.cluster.call("GET", "/api/v1/pods")).items) {
      const pod = { apiVersion: "v1", kind: "Pod", ...item };
      if (!pod.spec.nodeName || this.down.has(pod.spec.nodeName)) continue;
      if (pod.metadata.deletionTimestamp) await this.terminate(pod);
      else await this.report(pod);
    }
  }

  private async heartbeat(name: string) {
    const path = `/api/v1/nodes/${name}`;
    await this.cluster.call("PATCH", `${LEASES}/${name}`, {
      spec: { renewTime: now().replace("Z", ".000000Z") },
    });
    const { status } = await this.cluster.call("GET", path);
    if (status.conditions?.some((one) => one.type === "Ready" && one.status === "True")) return;
    const conditions = [{ type: "Ready", status: "True", lastHeartbeatTime: now() }];
    await this.cluster.call("PATCH", `${path}/status`, {
      status: { capacity: ROOM, allocatable: ROOM, conditions },
    });
  }

  private async terminate(pod) {
    if (pod.status.phase === "Running")
      await this.cluster.send("PATCH", `${pathOf(pod)}/status`, { status: { phase: "Failed" } });
    await this.cluster.send("DELETE", `${pathOf(pod)}?gracePeriodSeconds=0`);
  }

  private async report(pod) {
    const { metadata, spec } = pod;
    const [init] = spec.initContainers ?? [];
    const ofInit = init && (await this.outcomeOf(pod, init));
    const { event, ...main } = ofInit
      ? waiting("PodInitializing")
      : ((await this.outcomeOf(pod, spec.containers[0])) ?? this.withoutFault(pod));
    const isReady = pod.status.conditions.some(({ type, status }) => type === "Ready" && status === "True");
    const state = JSON.stringify([ofInit, main]);
    if (this.written.get(metadata.uid) === state && isReady === Boolean(main.ready)) return;
    this.written.set(metadata.uid, state);
    if (event) await this.addEvent(pod, event);
    const statusOf = ({ name, image }, own) => [
      { name, image, imageID: "", ready: false, restartCount: 0, ...own },
    ];
    const ended = main.state.terminated && (main.state.terminated.exitCode ? "Failed" : "Succeeded");
    const status = {
      phase: ended ?? (main.state.running || main.lastState ? "Running" : "Pending"),
      conditions: ["PodScheduled", "ContainersReady", "Ready"].map((type) => ({
        type,
        status: type === "PodScheduled" || main.ready ? "True" : "False",
        lastTransitionTime: now(),
      })),
      initContainerStatuses: init && statusOf(init, ofInit ?? { state: { terminated: { exitCode: 0 } } }),
      containerStatuses: statusOf(spec.containers[0], main),
    };
    // The Pod may be gone already.
    await this.cluster.send("PATCH", `${pathOf(pod)}/status`, { status });
  }

  private withoutFault({ spec }) {
    const isDone = spec.restartPolicy === "Never" && spec.containers[0].command?.[0] !== "sleep";
    return isDone
      ? { state: { terminated: { exitCode: 0, reason: "Completed" } } }
      : { ready: true, state: { running: {} } };
  }

  /** The status of a container that does not get ready, with the Event that goes with it. */
  private async outcomeOf(pod, container) {
    return (
      (await this.mount(pod)) ??
      (await this.pull(pod, container)) ??
      (await this.configure(pod, container)) ??
      this.run(pod, container)
    );
  }

  private async read({ metadata: { namespace } }, plural: string, name?: string) {
    const response = await this.cluster.send("GET", `/api/v1/namespaces/${namespace}/${plural}/${name}`);
    return response.ok ? response.json() : undefined;
  }

  private async mount(pod) {
    for (const { name, hostPath, configMap } of pod.spec.volumes ?? []) {
      const isMissing = configMap && !(await this.read(pod, "configmaps", configMap.name));
      const fault =
        (hostPath?.path === "/missing" && "hostPath type check failed: /missing is not a directory") ||
        (isMissing && `configmap "${configMap.name}" not found`);
      const event = ["FailedMount", `MountVolume.SetUp failed for volume "${name}" : ${fault}`];
      if (fault) return { ...waiting("ContainerCreating"), event };
    }
  }

  private async pull(pod, { image }) {
    const isRefused =
      image.includes("private/") && !(await this.read(pod, "secrets", pod.spec.imagePullSecrets?.[0].name));
    const answer =
      (isRefused && "failed to authorize: failed to fetch anonymous token: 401 Unauthorized") ||
      (!image.startsWith("registry.example.com/") && "dial tcp: lookup registry.invalid: no such host") ||
      (!image.endsWith(":1") && `${image}: not found`);
    const message = `Failed to pull image "${image}": failed to pull and unpack image "${image}": failed to resolve reference "${image}": ${answer}`;
    if (answer)
      return {
        ...waiting("ImagePullBackOff", `Back-off pulling image "${image}"`),
        event: ["Failed", message],
      };
  }

  private async configure(pod, { env = [], securityContext }) {
    const refused = (message: string) => waiting("CreateContainerConfigError", message);
    for (const { name, key } of env.flatMap(({ valueFrom }) => valueFrom?.secretKeyRef ?? [])) {
      const secret = await this.read(pod, "secrets", name);
      if (!secret) return refused(`secret "${name}" not found`);
      if (!secret.data?.[key])
        return refused(`couldn't find key ${key} in Secret ${pod.metadata.namespace}/${name}`);
    }
    if (securityContext?.runAsNonRoot && !securityContext.runAsUser)
      return refused("container has runAsNonRoot and image will run as root");
  }

  private run({ spec }, { command = [], args = [], resources, readinessProbe }) {
    if (resources.limits?.memory === "8Mi") return crashed(137, "OOMKilled");
    if (command[0] === "exit") {
      const failed = crashed(Number(command[1]), "Error", args[0]);
      return spec.restartPolicy === "Never" ? { state: failed.lastState } : failed;
    }
    const event = ["Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 404"];
    if (readinessProbe && readinessProbe.httpGet.path !== "/healthz")
      return { state: { running: {} }, event };
  }

  private addEvent({ metadata: { name, namespace, uid } }, [reason, message]: string[]) {
    return this.cluster.call("POST", `/api/v1/namespaces/${namespace}/events`, {
      metadata: { generateName: `${name}.` },
      involvedObject: { apiVersion: "v1", kind: "Pod", name, namespace, uid },
      type: "Warning",
      lastTimestamp: now(),
      reason,
      message,
    });
  }
}
