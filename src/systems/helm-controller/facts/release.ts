// The newest revision of a chart's Helm release. The labels of its record say all that is needed.

import { type Revision as HelmRevision, revisionsOf } from "#helm/records.ts";
import { idOf, type Name } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { RELEASE_RECORDS } from "../sources/index.ts";
import type { Chain } from "./chain.ts";

export type Driver = keyof typeof RELEASE_RECORDS;
export type Release = Name & { driver: Driver };
export type Revision = Release & HelmRevision;

export function helmReleaseOf({ chart: { metadata, spec }, lastJob }: Chain): Release {
  const driver = lastJob?.env.HELM_DRIVER ?? spec.driver;
  return {
    namespace: lastJob?.env.TARGET_NAMESPACE || spec.targetNamespace || metadata.namespace,
    name: metadata.name,
    driver: driver === "configmap" ? "configmap" : "secret",
  };
}

export function newestRevision(store: Store, chain: Chain): Revision | undefined {
  const release = helmReleaseOf(chain);
  const [newest] = revisionsOf(store.group(RELEASE_RECORDS[release.driver], idOf(release)));
  return newest && { ...release, ...newest };
}
