// Whether a route leads to the cluster that a Cluster stands for. Its agent registers with the clientID in its
// own configuration, or else with the UID of kube-system: runRegistration in internal/cmd/agent/register.

import { isMap } from "#encoding/json.ts";
import { yamlProblemIn } from "#encoding/yaml.ts";
import { hasStatus } from "#kube/errors.ts";
import { IDENTITY_NAMESPACE } from "#kube/identity.ts";
import type { Route } from "#store/downstream.ts";
import type { Store } from "#store/store.ts";
import { UserError } from "#support/errors.ts";
import { AGENT_NAME } from "../../api/names.ts";
import type { Cluster } from "../../api/shapes.ts";
import { agentNamespaceOf } from "../../facts/install.ts";
import { CONFIG_MAPS, KUBE_SYSTEM } from "../../sources/downstream.ts";

export async function requireIdentity(
  store: Store,
  route: Route,
  cluster: Cluster | undefined,
): Promise<void> {
  const obstacle = await whyUnknown(store, route, cluster);
  if (obstacle && !route.isNamed) throw new UserError(`its identity cannot be checked, since ${obstacle}`);
}

/** Throws for another cluster, and gives undefined for the right one. */
async function whyUnknown(
  store: Store,
  { reader, isFile }: Route,
  cluster: Cluster | undefined,
): Promise<string | undefined> {
  const expected = cluster?.spec.clientID;
  if (!expected) return cluster ? "the Cluster has no clientID" : "the Cluster was not read";
  const { namespace } = agentNamespaceOf(store, cluster);
  const config = await orUnread(reader.get(CONFIG_MAPS, { namespace, name: AGENT_NAME }), isFile);
  const [settings] = yamlProblemIn(config?.data?.config ?? "").documents ?? [];
  const configured = isMap(settings) ? settings.clientID : undefined;
  const system = configured
    ? undefined
    : await orUnread(reader.get(KUBE_SYSTEM, { name: IDENTITY_NAMESPACE }), isFile);
  if ((configured || system?.metadata.uid) === expected) return undefined;
  if (config === null) return `ConfigMap ${namespace}/${AGENT_NAME} could not be read`;
  if (system === null) return `namespace ${IDENTITY_NAMESPACE} could not be read`;
  throw new UserError("it leads to another cluster, whose identity is not the Cluster's clientID");
}

/** Null where the object may exist all the same. */
async function orUnread<T>(reading: Promise<T | undefined>, isFile: boolean): Promise<T | undefined | null> {
  try {
    return (await reading) ?? (isFile ? null : undefined);
  } catch (error) {
    if (hasStatus(error, 403)) return null;
    throw error;
  }
}
