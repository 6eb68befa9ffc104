import type { ConnectionFlags } from "#cli/connection-options.ts";
import type { Host } from "#host.ts";
import { KubeClient } from "#kube/client.ts";
import { Transport } from "#kube/transport.ts";

export function describeCluster({ transport }: KubeClient): string {
  const { context, server } = transport.connection;
  return context ? `${context} (${server})` : server;
}

export async function openClient(flags: ConnectionFlags, host: Host): Promise<KubeClient> {
  // Loading the Kubernetes library takes longer than the commands that need no cluster do.
  const { connect } = await import("#kube/connect/connect.ts");
  return new KubeClient(new Transport(connect(flags, host), host.clock));
}

/** Runs `work` against a cluster that has answered, and leaves no socket behind. */
export async function withCluster<T>(
  flags: ConnectionFlags,
  host: Host,
  work: (client: KubeClient) => Promise<T>,
): Promise<T> {
  const client = await openClient(flags, host);
  try {
    await client.ping();
    return await work(client);
  } finally {
    client.transport.connection.close();
  }
}
