import type { Scope, Settings } from "#analysis/analyzer.ts";
import type { Collector } from "#store/collector.ts";
import { type Address, addressOf } from "#store/source.ts";
import { type Bundle, type BundleDeployment, contentAwaitedBy, LABEL, leaseNameOf } from "../objects.ts";
import { ScopedLoader } from "./scoped-loader.ts";
import * as sources from "./sources.ts";
import { BUNDLE_DEPLOYMENTS, BUNDLES } from "./sources.ts";

export async function collect(collector: Collector, scope: Scope, settings: Settings): Promise<void> {
  const loader = new ScopedLoader(collector, scope.namespace, settings.allow.size > 0);
  const controller = collector.get(sources.CONTROLLER, sources.CONTROLLER_NAME);
  if (collector.store.origin === "dump" || (!scope.namespace && scope.targets.length === 0))
    await loader.everything();
  else if (scope.targets.length > 0) await Promise.all(scope.targets.map((target) => loader.target(target)));
  else await loader.namespace(scope.namespace ?? "");
  await controller;
  await collectDetails(collector, collector.store.list(BUNDLES), collector.store.list(BUNDLE_DEPLOYMENTS));
}

/** What is only ever read by name: Leases, awaited Contents, and the namespaces that mappings reach. */
export function collectDetails(
  collector: Collector,
  bundles: Bundle[],
  deployments: BundleDeployment[],
): Promise<void> {
  const mappedWorkspace = (deployment: BundleDeployment): Address[] => {
    const name = deployment.metadata.labels?.[LABEL.clusterWorkspace];
    return name && name !== deployment.metadata.labels?.[LABEL.workspace]
      ? [addressOf(sources.NAMESPACES, { name })]
      : [];
  };
  return collector.refresh([
    ...bundles.map(({ metadata }) => addressOf(sources.LEASES, leaseNameOf(metadata.labels?.[LABEL.shard]))),
    ...deployments
      .map(contentAwaitedBy)
      .filter((name) => name !== undefined)
      .map((name) => addressOf(sources.CONTENTS, name)),
    ...deployments.flatMap(mappedWorkspace),
  ]);
}
