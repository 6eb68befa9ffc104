// What is read on a downstream cluster, and what is kept of it.

import type { JsonMap } from "#encoding/json.ts";
import { decodeRecord, RECORD_SELECTOR, type Revision } from "#helm/records.ts";
import { IDENTITY_NAMESPACE } from "#kube/identity.ts";
import { slimMetadata } from "#kube/metadata.ts";
import {
  CONFIG_MAP,
  type KubeObject,
  NAMESPACE,
  type ObjectRef,
  SECRET,
  type Secret,
} from "#kube/objects.ts";
import type { Route } from "#store/downstream.ts";
import { TEXTS } from "#store/shape.ts";
import { METADATA_ONLY, type Source, sourceOf } from "#store/source.ts";
import { interner } from "#support/intern.ts";
import { WALK_SOURCES } from "#workloads/sources.ts";
import type { BundleDeployment } from "../api/shapes.ts";
import { type EncodedValues, encodeValues } from "../model/values-hash.ts";

export type DeployedRecord = KubeObject & {
  config: EncodedValues;
  /** The BundleDeployment that installed it. One that `helm upgrade` made has none. */
  installedBy?: string;
  commit?: string;
  deployedAt?: string;
  isRollback: boolean;
  rolledBackTo?: number;
  isServerSide: boolean;
  /** Fleet made the chart from plain manifests or a kustomization, and it has no template that could read values. */
  isWrapper: boolean;
};

/** One ConfigMap or Secret of `helm.valuesFrom`. It has either values or a problem. */
export type ValuesFrom = {
  object: ObjectRef;
  values?: JsonMap;
  /** Why the agent could not read it either, such as "is gone". */
  problem?: string;
  version?: string;
  writtenAt?: string;
  /** Fleet copies it from the management cluster, and then redeploys by itself. */
  isCopied: boolean;
};

/** What a deployment's cluster holds of its release. The store keeps it under the deployment's name. */
export type Release = KubeObject & {
  /** The deployment's state at the time, as `releaseStateOf` gives it. */
  readFor: string;
  route?: Pick<Route, "description" | "context" | "isFile">;
  failure?: string;
  newest?: Revision;
  deployed?: Revision;
  /** Helm's words on why the newest revision has failed. They can quote values. */
  attempt?: string;
  /** These two are read only where the deployment is applied. */
  record?: DeployedRecord;
  valuesFrom?: ValuesFrom[];
  /** The record is a rollback to the revision just before it, which the agent had installed. */
  isCorrection?: boolean;
  editors?: string[];
};

/** Anything here that changes makes an earlier read of the release useless. */
export function releaseStateOf({ spec, status }: BundleDeployment): string {
  return [spec.deploymentID, status.appliedDeploymentID === spec.deploymentID, status.release].join(" ");
}

export const RELEASES: Source<Release> = sourceOf(SECRET, {
  what: "releases",
  slim: (object) => object as Release,
});

export const RECORD_LABELS: Source = sourceOf(SECRET, {
  ...METADATA_ONLY,
  labelSelector: RECORD_SELECTOR,
  isUnwatched: true,
});

const shared: (text: string) => string = interner<string>(String);

export const RECORDS: Source<DeployedRecord> = sourceOf(SECRET, {
  byNameOnly: true,
  slim(secret: Secret): DeployedRecord {
    const {
      config,
      chartVersion,
      chartAnnotations,
      deployedAt,
      isRollback,
      rolledBackTo,
      isServerSide,
      hasTemplates,
    } = decodeRecord(secret);
    const annotation = (name: string): string | undefined => {
      const text = chartAnnotations[`fleet.cattle.io/${name}`];
      return typeof text === "string" ? shared(text) : undefined;
    };
    const { name, uid, resourceVersion } = secret.metadata;
    return {
      metadata: { name, uid, resourceVersion },
      config: shared(encodeValues(config)),
      installedBy: annotation("bundle-id"),
      commit: annotation("commit"),
      deployedAt,
      isRollback,
      rolledBackTo,
      isServerSide,
      // addChartYAML in internal/helmdeployer/render/helm.go.
      isWrapper: !hasTemplates && /^v0\.0\.0\+(git-[\da-f]{12}|s-[\da-f]+)$/.test(chartVersion),
    };
  },
});

export const FAILED_RECORDS: Source<KubeObject & { attempt?: string }> = sourceOf(SECRET, {
  byNameOnly: true,
  slim: (secret: Secret) => ({
    metadata: { name: secret.metadata.name },
    attempt: secret.metadata.labels?.status === "failed" ? decodeRecord(secret).description : undefined,
  }),
});

const WITH_DATA: Pick<Source<Secret>, "byNameOnly" | "shape" | "slim"> = {
  byNameOnly: true,
  shape: { data: TEXTS },
  slim: (object: Secret): Secret => ({ metadata: slimMetadata(object), data: object.data }),
};
export const CONFIG_MAPS: Source<Secret> = sourceOf(CONFIG_MAP, WITH_DATA);
export const SECRETS: Source<Secret> = sourceOf(SECRET, WITH_DATA);

export const KUBE_SYSTEM: Source = sourceOf(NAMESPACE, {
  ...METADATA_ONLY,
  byNameOnly: true,
  fieldSelector: `metadata.name=${IDENTITY_NAMESPACE}`,
});

export const DOWNSTREAM_SOURCES: Source[] = [
  RECORD_LABELS,
  RECORDS,
  CONFIG_MAPS,
  SECRETS,
  KUBE_SYSTEM,
  ...WALK_SOURCES,
];
