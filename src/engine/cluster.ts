import type { ValuesProvider } from "#analysis/values-provider.ts";
import type { Host } from "#host.ts";
import { KubeClient } from "#kube/client.ts";
import type { ConfigOverrides } from "#kube/connect/overrides.ts";
import { describeServer } from "#kube/connection.ts";
import { type ClusterIdentity, identify } from "#kube/identity.ts";
import { Transport } from "#kube/transport.ts";
import { JournalFolder } from "#repair/journal/folder.ts";
import type { JournalStorage } from "#repair/journal/journal.ts";
import { journalProvider } from "#repair/journal/values.ts";

/** One API server, with all that a use case needs to work on it. A run may hold many. */
export class ConnectedCluster {
  readonly server: string;
  /** For people. */
  readonly description: string;
  readonly journals: JournalFolder;
  private knownIdentity: Promise<ClusterIdentity> | undefined;

  constructor(
    readonly client: KubeClient,
    readonly host: Pick<Host, "clock" | "collectGarbage" | "env" | "home" | "deadline">,
  ) {
    const { connection } = client.transport;
    this.server = connection.server;
    this.description = describeServer(connection);
    this.journals = JournalFolder.of(host);
  }

  /** Sends nothing yet. */
  static async open(overrides: ConfigOverrides, host: Host): Promise<ConnectedCluster> {
    // Loading the Kubernetes library takes longer than the commands that need no cluster do.
    const { connect } = await import("#kube/connect/connect.ts");
    return new ConnectedCluster(new KubeClient(new Transport(connect(overrides, host), host.clock)), host);
  }

  /** Fails unless a Kubernetes API answers. */
  static async connect(overrides: ConfigOverrides, host: Host): Promise<ConnectedCluster> {
    const cluster = await ConnectedCluster.open(overrides, host);
    await cluster.client.ping().catch((error) => {
      cluster[Symbol.dispose]();
      throw error;
    });
    return cluster;
  }

  identity(): Promise<ClusterIdentity> {
    this.knownIdentity ??= identify(this.client);
    return this.knownIdentity;
  }

  /** The values that this cluster's journals hold. */
  async journaledValues(
    onDamage: (message: string) => void,
    storage: JournalStorage = this.journals,
  ): Promise<ValuesProvider> {
    return journalProvider(storage, await this.identity(), ({ message }) => onDamage(message));
  }

  [Symbol.dispose](): void {
    this.client.transport.connection.close();
  }
}
