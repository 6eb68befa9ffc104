// The ways to a downstream cluster, in the order in which they are tried.

import { fromBase64 } from "#encoding/digest.ts";
import type { Host } from "#host.ts";
import { connectTo } from "#kube/connect/connect.ts";
import { type Kubeconfig, loadKubeconfig } from "#kube/connect/kubeconfig.ts";
import { type ConfigOverrides, forContext } from "#kube/connect/overrides.ts";
import { chooseTarget } from "#kube/connect/target.ts";
import { untrustedTarget } from "#kube/connect/untrusted.ts";
import type { Connection } from "#kube/connection.ts";
import { RANCHER_PATH } from "#kube/connection.ts";
import { idOf, type Name, SECRET, type Secret } from "#kube/objects.ts";
import { segment } from "#kube/paths.ts";
import { type DownstreamCluster, namesOf } from "#store/downstream.ts";
import { UserError } from "#support/errors.ts";
import type { ConnectedCluster } from "../cluster.ts";
import { CLUSTER_TIMEOUT_MS } from "../cluster-queue.ts";

/** A route that has not been tried. Nothing is sent, and no login plugin runs, until it is connected. */
export type Candidate = { description: string; context?: string; connect(): Promise<Connection> };

export class Routes {
  private readonly kubeconfig: Kubeconfig;
  private readonly timeoutMs: number;

  constructor(
    private readonly management: ConnectedCluster,
    private readonly overrides: ConfigOverrides,
    private readonly host: Host,
  ) {
    this.kubeconfig = loadKubeconfig(overrides, host);
    this.timeoutMs = overrides.timeoutMs || CLUSTER_TIMEOUT_MS;
  }

  /** With the operator's own credentials. */
  auto(cluster: DownstreamCluster): Candidate[] {
    const contexts = namesOf(cluster)
      .slice(1)
      .filter((name) => this.kubeconfig.contexts.has(name));
    return [
      ...this.local(cluster),
      ...contexts.map((name) => this.context(name)),
      ...(cluster.rancherId ? [this.rancherProxy(cluster.rancherId)] : []),
    ];
  }

  /** The local cluster's Secret holds an address that works only inside it. */
  secret(cluster: DownstreamCluster): Candidate[] {
    const { kubeconfigSecret } = cluster;
    return [...this.local(cluster), ...(kubeconfigSecret ? [this.kubeconfigSecret(kubeconfigSecret)] : [])];
  }

  /** Throws if there is no such context. */
  requireContext(name: string): void {
    chooseTarget(this.kubeconfig, forContext(this.overrides, name));
  }

  context(name: string): Candidate {
    const connect = async (): Promise<Connection> =>
      connectTo(chooseTarget(this.kubeconfig, forContext(this.overrides, name)), this.host, this.timeoutMs);
    return { description: `context ${name}`, context: name, connect };
  }

  private local({ isLocal }: DownstreamCluster): Candidate[] {
    const connect = async (): Promise<Connection> => this.onSameHost(this.management.server);
    return isLocal ? [{ description: "the management cluster", connect }] : [];
  }

  private rancherProxy(id: string): Candidate {
    const root = this.management.server.replace(RANCHER_PATH, "");
    return {
      description: "Rancher's proxy",
      connect: async () => this.onSameHost(`${root}/k8s/clusters/${segment(id)}`),
    };
  }

  /** Shares the management cluster's login and sockets, and so must not close them. */
  private onSameHost(server: string): Connection {
    const { connection } = this.management.client.transport;
    return { ...connection, server, timeoutMs: this.timeoutMs, close(): void {} };
  }

  private kubeconfigSecret(name: Name): Candidate {
    const connect = async (): Promise<Connection> => {
      const secret: Secret | undefined = await this.management.client.get(SECRET, name);
      if (!secret?.data?.value)
        throw new UserError(secret ? "it has no key named value" : "it does not exist");
      return connectTo(untrustedTarget(fromBase64(secret.data.value), idOf(name)), this.host, this.timeoutMs);
    };
    return { description: `Secret ${idOf(name)}`, connect };
  }
}
