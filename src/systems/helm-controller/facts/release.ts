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

/** For a chart without a record. An older controller can also install with Helm 2, which keeps its records elsewhere. */
export function isReleaseGone(store: Store, chain: Chain): boolean {
  const { namespace, driver } = helmReleaseOf(chain);
  const source = RELEASE_RECORDS[driver];
  if (chain.job?.state !== "complete" || store.failedReads(source).length > 0) return false;
  const hasOthersIn = (one: string | undefined): boolean =>
    store.list(source).some(({ metadata }) => metadata.namespace === one);
  if (store.origin === "dump") return store.wasListed(source, namespace) && hasOthersIn(namespace);
  return (
    chain.job.env.EXPECTED_RELEASE_REVISION !== undefined ||
    hasOthersIn(namespace) ||
    hasOthersIn(chain.jobName.namespace)
  );
}

export function lastGoodRevision(store: Store, chain: Chain): number | undefined {
  const release = helmReleaseOf(chain);
  const revisions = revisionsOf(store.group(RELEASE_RECORDS[release.driver], idOf(release)));
  return revisions.find(({ status }) => status === "deployed" || status === "superseded")?.revision;
}
