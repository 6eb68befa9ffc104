// The names that an object's fields without values hold. A message about the object may show them.

import type { Store } from "#store/store.ts";
import { bundleNameOf, clusterNameOf, credentialsOf, parseRelease } from "../api/names.ts";
import type { Bundle, BundleDeployment, GitRepo, Options, Origin } from "../api/shapes.ts";
import { BUNDLES } from "../sources/management.ts";

export function namesInBundle({ metadata, spec, fileNames = [] }: Bundle): string[] {
  const targets = (spec.targets ?? []).flatMap(({ name, clusterName }) => [name, clusterName]);
  return textsOf(metadata.namespace, metadata.name, ...targets).concat(fileNames, namesInOptions(spec));
}

export function namesInDeployment(store: Store, deployment: BundleDeployment): string[] {
  const { metadata, spec, status } = deployment;
  const bundle = store.get(BUNDLES, bundleNameOf(deployment));
  const { nonReady = [], modified = [] } = status.troubled ?? {};
  const resources = [...(status.resources ?? []), ...nonReady, ...modified];
  return [
    ...textsOf(
      metadata.namespace,
      metadata.name,
      clusterNameOf(deployment)?.name,
      parseRelease(status.release)?.name,
    ),
    ...resources.flatMap(({ apiVersion, kind, namespace, name }) =>
      textsOf(apiVersion, kind, namespace, name),
    ),
    ...namesInOptions(spec.options),
    ...(bundle ? namesInBundle(bundle) : []),
  ];
}

export function namesInOrigin(origin: Origin): string[] {
  const { metadata, spec, status } = origin as GitRepo;
  return [
    ...textsOf(
      metadata.namespace,
      metadata.name,
      spec.branch,
      spec.revision,
      status.commit,
      addressIn(spec.repo),
    ),
    ...credentialsOf(origin).map(({ name }) => name),
    ...(spec.paths ?? []),
    ...namesInOptions(spec),
  ];
}

function namesInOptions({ defaultNamespace, namespace, serviceAccount, helm }: Options): string[] {
  const sources = (helm?.valuesFrom ?? []).flatMap((one) => [
    one.configMapKeyRef?.name,
    one.secretKeyRef?.name,
  ]);
  const chart = [addressIn(helm?.chart), addressIn(helm?.repo), helm?.version, helm?.releaseName];
  return textsOf(defaultNamespace, namespace, serviceAccount, ...chart, ...sources);
}

/** A URL can hold a login, before its host or in its query. */
function addressIn(url: unknown): string | undefined {
  return typeof url === "string" && !/[@?]/.test(url) ? url : undefined;
}

function textsOf(...fields: unknown[]): string[] {
  return fields.filter((field) => typeof field === "string");
}
