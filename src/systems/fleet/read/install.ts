// Finds where Fleet is installed, and how it is configured.

import type { Settings } from "#analysis/analyzer.ts";
import type { Collector } from "#store/collector.ts";
import { UserError } from "#support/errors.ts";
import { CONTROLLER_NAME, DEFAULT_SYSTEM_NAMESPACE } from "../api/names.ts";
import { systemNamespaceOf } from "../facts/install.ts";
import { CONFIG, CONTROLLER, LEASES } from "../sources/management.ts";

export const NAMESPACE_FLAG = "fleet-namespace";

/** Returns the namespace that the flag names, which then holds for this store. */
export function applyNamespaceFlag(
  { store }: Collector,
  { options }: Pick<Settings, "options">,
): string | undefined {
  const namespace = options[NAMESPACE_FLAG];
  if (typeof namespace !== "string") return undefined;
  store.setNamespace(CONTROLLER, namespace);
  return namespace;
}

export async function collectController(collector: Collector, chosen?: string): Promise<void> {
  const { store } = collector;
  // The usual place comes first, because most users may not list Deployments everywhere.
  const name = { namespace: chosen ?? DEFAULT_SYSTEM_NAMESPACE, name: CONTROLLER_NAME };
  await collector.get(CONTROLLER, name);
  if (!store.isAbsent(CONTROLLER, name)) return;
  if (chosen && store.origin === "cluster")
    throw new UserError(`--${NAMESPACE_FLAG}: there is no Deployment ${CONTROLLER_NAME} in ${chosen}`);
  if (chosen) return;
  await collector.list(CONTROLLER);
  if (!store.wasListed(CONTROLLER)) store.setNamespace(CONTROLLER, null);
}

export async function collectConfig(collector: Collector): Promise<void> {
  const { store, reader } = collector;
  // A dump seldom holds these, and Fleet's defaults then stand.
  if (store.origin === "dump" && (await reader.serves(LEASES.resource))) await collector.list(LEASES);
  const namespace = systemNamespaceOf(store);
  if (namespace && (await reader.serves(CONFIG.resource)))
    await collector.get(CONFIG, { namespace, name: CONTROLLER_NAME });
}
