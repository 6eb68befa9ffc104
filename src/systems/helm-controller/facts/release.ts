// The newest revision of a chart's Helm release. The labels of its record say all that is needed.

import { idOf, type Name } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { RELEASE_RECORDS } from "../read/sources.ts";
import type { Chain } from "./chain.ts";

export type Driver = keyof typeof RELEASE_RECORDS;
export type Release = Name & { driver: Driver };
export type Revision = Release & { revision: number; status: string; since?: string };

export function releaseOf({ chart: { metadata, spec }, lastJob }: Chain): Release {
  const driver = lastJob?.env.HELM_DRIVER ?? spec.driver;
  return {
    namespace: lastJob?.env.TARGET_NAMESPACE || spec.targetNamespace || metadata.namespace,
    name: metadata.name,
    driver: driver === "configmap" ? "configmap" : "secret",
  };
}

export function recordNameOf({ namespace, name }: Name, revision: number | string): Name {
  return { namespace, name: `sh.helm.release.v1.${name}.v${revision}` };
}

export function newestRevision(store: Store, chain: Chain): Revision | undefined {
  const release = releaseOf(chain);
  const revisions = store.group(RELEASE_RECORDS[release.driver], idOf(release)).map(({ metadata }) => {
    const { version, status = "", modifiedAt } = metadata.labels ?? {};
    const modified = new Date(Number(modifiedAt) * 1000).toJSON()?.replace(".000", "");
    return { ...release, revision: Number(version), status, since: modified ?? metadata.creationTimestamp };
  });
  return revisions.sort((a, b) => b.revision - a.revision)[0];
}
