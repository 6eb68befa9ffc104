// Reaches the downstream clusters that the user asked for. They are only ever read.

import pLimit, { type LimitFunction } from "p-limit";
import type { Host } from "#host.ts";
import { KubeClient } from "#kube/client.ts";
import type { ConfigOverrides } from "#kube/connect/overrides.ts";
import type { Connection } from "#kube/connection.ts";
import { NetworkError } from "#kube/errors.ts";
import { idOf, type KubeObject } from "#kube/objects.ts";
import { Transport } from "#kube/transport.ts";
import {
  type Downstream,
  type DownstreamCluster,
  namesOf,
  type Route,
  type Visit,
} from "#store/downstream.ts";
import { DumpReader } from "#store/dump-reader.ts";
import { ClusterReader } from "#store/reader.ts";
import { SECOND } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import type { ConnectedCluster } from "../cluster.ts";
import { ClusterQueue } from "../cluster-queue.ts";
import type { Observer } from "../scan.ts";
import type { Candidate, Routes } from "./routes.ts";

export type DownstreamOptions = {
  /** How to reach the clusters that have no route of their own. Without it they are left alone. */
  mode?: "auto" | "secret";
  /** `contexts` and `files` are keyed by a cluster's name. */
  contexts: Map<string, string>;
  files: Map<string, { path: string; objects: KubeObject[] }>;
  /** Where the kubeconfig is, and how long to wait. */
  overrides: ConfigOverrides;
  host: Host;
  skipsReleases?: boolean;
};

/** Every confirming read would otherwise wait for the same dead cluster again. */
const RETRY_MS: number = 30 * SECOND;

/** Unpacking records leaves so much garbage that collecting it more often would slow the scan by a third. */
const SLACK_MIB = 84;

const NO_ROUTE = {
  auto: "no context has its name, and Rancher does not manage it; name one with --downstream-context",
  secret: "it has no kubeConfigSecret; name a context with --downstream-context",
};

/** `management` is absent when files are scanned. */
export async function openDownstream(
  { downstream: options, observer }: { downstream?: DownstreamOptions; observer?: Observer },
  management?: ConnectedCluster,
): Promise<Downstream | undefined> {
  if (!options) return undefined;
  const routes =
    management && new (await import("./routes.ts")).Routes(management, options.overrides, options.host);
  for (const context of options.contexts.values()) routes?.requireContext(context);
  return new DownstreamClusters(options, routes, (text) => observer?.progress(text));
}

type Reached = { route: Route; connection?: Connection };

class DownstreamClusters implements Downstream {
  readonly names: string[];
  readonly skipsReleases?: boolean;
  private readonly queue: ClusterQueue;
  private readonly files: Map<string, Route>;
  /** Kept for their logins. Their sockets are closed after each visit: there may be hundreds of clusters. */
  private readonly connections: Map<string, Connection> = new Map();
  private readonly failures: Map<string, { error: UserError; at: number }> = new Map();
  private readonly visits: Map<string, LimitFunction> = new Map();

  constructor(
    private readonly options: DownstreamOptions,
    private readonly routes: Routes | undefined,
    progress: (text?: string) => void,
  ) {
    this.names = [...options.contexts.keys(), ...options.files.keys()];
    this.skipsReleases = options.skipsReleases;
    this.queue = new ClusterQueue(options.host.clock, progress);
    const routeTo = (path: string, objects: KubeObject[]): Route => ({
      description: `file ${path}`,
      isFile: true,
      isNamed: true,
      reader: new DumpReader(objects),
    });
    this.files = new Map(
      [...options.files].map(([name, { path, objects }]) => [name, routeTo(path, objects)]),
    );
  }

  now(): number {
    return this.options.host.clock.now();
  }

  includes(cluster: DownstreamCluster): boolean {
    return Boolean(this.options.mode ?? this.nameOf(cluster));
  }

  /** One at a time for each cluster, since the end of a visit closes its sockets. */
  visit<T>(cluster: DownstreamCluster, visit: Visit<T>): Promise<T> {
    const inTurn = this.visits.getOrInsertComputed(idOf(cluster), () => pLimit(1));
    return inTurn(() => this.visitNow(cluster, visit));
  }

  private async visitNow<T>(cluster: DownstreamCluster, { verify, read }: Visit<T>): Promise<T> {
    const failure = this.failures.get(idOf(cluster));
    if (failure && this.now() - failure.at < RETRY_MS) throw failure.error;
    const readAndClose = async ({ route, connection }: Reached): Promise<T> => {
      try {
        return await read(route);
      } catch (error) {
        throw error instanceof NetworkError ? new UserError(`${route.description}: ${error.message}`) : error;
      } finally {
        connection?.close();
      }
    };
    try {
      const name = cluster.displayName ?? cluster.name;
      return await this.queue.run(name, () => this.reach(cluster, verify), readAndClose);
    } catch (error) {
      if (error instanceof UserError) this.failures.set(idOf(cluster), { error, at: this.now() });
      throw error;
    }
  }

  private async reach(cluster: DownstreamCluster, verify: Visit<unknown>["verify"]): Promise<Reached> {
    const { mode = "auto", contexts } = this.options;
    const name = this.nameOf(cluster) ?? "";
    const [file, context] = [this.files.get(name), contexts.get(name)];
    if (file) return verify(file).then(() => ({ route: file }));
    const candidates = this.routes && (context ? [this.routes.context(context)] : this.routes[mode](cluster));
    const reasons: string[] = [];
    for (const candidate of candidates ?? []) {
      try {
        return await this.tryRoute(cluster, candidate, (route) =>
          verify({ ...route, isNamed: Boolean(context) }),
        );
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        reasons.push(`${candidate.description}: ${error.message}`);
      }
    }
    throw new UserError(reasons.join("; ") || NO_ROUTE[mode]);
  }

  private async tryRoute(
    cluster: DownstreamCluster,
    { description, context, connect }: Candidate,
    verify: Visit<unknown>["verify"],
  ): Promise<Reached> {
    const id = `${idOf(cluster)} ${description}`;
    const connection = this.connections.get(id) ?? (await connect());
    const client = new KubeClient(new Transport(connection, this.options.host.clock));
    const route: Route = {
      description,
      context,
      isFile: false,
      isNamed: false,
      client,
      reader: new ClusterReader(client, () => this.options.host.collectGarbage(SLACK_MIB)),
    };
    try {
      await client.ping();
      await verify(route);
    } catch (error) {
      connection.close();
      this.connections.delete(id);
      throw error;
    }
    this.connections.set(id, connection);
    return { route, connection };
  }

  /** The name under which the user gave it a route. */
  private nameOf(cluster: DownstreamCluster): string | undefined {
    return namesOf(cluster).find((name) => this.options.contexts.has(name) || this.files.has(name));
  }
}
