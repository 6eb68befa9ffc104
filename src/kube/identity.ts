import type { KubeClient } from "./client.ts";
import { ignoring } from "./errors.ts";
import { NAMESPACE } from "./objects.ts";

/** Its UID is the usual stand-in for a cluster's own. An address will not do: every k3s server is 127.0.0.1:6443. */
export const IDENTITY_NAMESPACE = "kube-system";

export type ClusterIdentity = {
  server: string;
  context?: string;
  /** Undefined for a user who may not read that namespace. */
  clusterUid?: string;
};

export async function identify(client: KubeClient): Promise<ClusterIdentity> {
  const { server, context } = client.transport.connection;
  const namespace = await client.get(NAMESPACE, { name: IDENTITY_NAMESPACE }, true).catch(ignoring(403));
  return { server, context, clusterUid: namespace?.metadata.uid };
}
