// Stands in for a kubelet. Kubernetes' own controllers make the Pods of a Deployment, and each runs as a plain process.

import { findProgram } from "../../scripts/control-plane-assets.ts";
import type { ControlPlane } from "./control-plane.ts";
import { pathOf } from "./objects.ts";
import { ENV, type RealFleet } from "./real-fleet.ts";

const CONTROLLERS = [
  "deployment",
  "replicaset",
  "garbage-collector",
  "serviceaccount",
  "serviceaccount-token",
];

/** The Pods in Fleet's namespace, whose commands are Fleet's programs. */
export class Pods {
  private readonly running = new Map<string, { app: string; child: Bun.Subprocess }>();
  private isStopped = false;
  private loop: Promise<void>;

  constructor(
    private readonly cluster: ControlPlane,
    private readonly fleet: RealFleet,
  ) {}

  start() {
    this.cluster.spawn("kube-controller-manager", [
      findProgram("kube-controller-manager"),
      `--kubeconfig=${this.cluster.kubeconfig}`,
      `--controllers=${CONTROLLERS.map((name) => `${name}-controller`)}`,
      "--service-account-private-key-file=sa.key",
      `--root-ca-file=${this.cluster.caFile}`,
      "--leader-elect=false",
      "--secure-port=0",
    ]);
    this.loop = (async () => {
      for (; !this.isStopped; await Bun.sleep(300)) await this.sync();
    })();
  }

  stop() {
    this.isStopped = true;
    return this.loop;
  }

  /** Makes the Pods with this `app` label hang. */
  freeze(name: string) {
    for (const { app, child } of this.running.values()) if (app === name) child.kill("SIGSTOP");
  }

  private async sync() {
    const { items } = await this.cluster.call("GET", `/api/v1/namespaces/${ENV.NAMESPACE}/pods`);
    for (const [uid, { child }] of this.running)
      if (!items.some(({ metadata }) => metadata.uid === uid)) {
        await this.cluster.kill(child);
        this.running.delete(uid);
      }
    for (const pod of items)
      if (this.running.get(pod.metadata.uid)?.child.exitCode !== null) await this.run(pod);
  }

  private async run({ metadata, spec }) {
    const [
      {
        command: [program, ...args],
        env = [],
      },
    ] = spec.containers;
    const own = Object.fromEntries(env.flatMap(({ name, value }) => (value ? [[name, value]] : [])));
    const child = this.cluster.spawn(metadata.name, [this.fleet.program(program), ...args], {
      ...ENV,
      ...own,
    });
    this.running.set(metadata.uid, { app: metadata.labels.app, child });
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    // The Pod may be gone already.
    await this.cluster.send("PATCH", `${pathOf({ apiVersion: "v1", kind: "Pod", metadata })}/status`, {
      status,
    });
  }
}
