// What the mask must know of the object that a message is about: its names, which may show, and its values.

import { type MaskContext, namesOf, wordsOf } from "#analysis/errors/mask.ts";
import { fromBase64 } from "#encoding/digest.ts";
import { idOf, type KubeObject } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { memoized } from "#support/intern.ts";
import { bundleNameOf, clusterNameOf, credentialsOf, parseRelease } from "../api/names.ts";
import type { Bundle, BundleDeployment, Cluster, GitRepo, Options, Origin } from "../api/shapes.ts";
import { decodeValues, type EncodedValues } from "../model/values-hash.ts";
import { RELEASES } from "../sources/downstream.ts";
import {
  BUNDLE_DEPLOYMENTS,
  BUNDLES,
  CLUSTERS,
  OPTIONS_SECRETS,
  VALUES_SECRETS,
} from "../sources/management.ts";

/** A Secret that is not JSON still holds values. */
const wordsOfEncoded: (encoded: EncodedValues) => Set<string> = memoized((encoded: EncodedValues) =>
  wordsOf(decodeValues(encoded) ?? fromBase64(encoded).toString()),
);

const ofBundles: WeakMap<Bundle, MaskContext> = new WeakMap();

/** What the Bundle holds itself. Its values are inline there until `fleet apply` moves them into a Secret. */
export function inlineContextOf(bundle: Bundle): MaskContext {
  return ofBundles.getOrInsertComputed(bundle, () => {
    const { metadata, spec, fileNames = [], chartMessages } = bundle;
    const targets = spec.targets ?? [];
    const ofTargets = targets.flatMap(({ name, clusterName }) => [name, clusterName]);
    return {
      names: [
        namesOf([metadata.namespace, metadata.name, ...ofTargets, ...fileNames, ...namesInOptions(spec)]),
      ],
      values: [wordsOf([spec, ...targets].map(valuesIn))],
      messages: wordsOf(chartMessages),
    };
  });
}

/** A Bundle's status repeats the errors of its deployments, so their values count too. */
export function contextOfBundle(
  store: Store,
  bundle: Bundle,
  deployments: BundleDeployment[] = [],
): MaskContext {
  const own = inlineContextOf(bundle);
  const failing = deployments.filter(({ status }) => status.conditions?.length);
  return {
    ...own,
    values: [
      ...new Set([
        ...own.values,
        ...wordsInSecret(store.get(VALUES_SECRETS, bundle.metadata)),
        ...failing.flatMap((deployment) => valuesOfDeployment(store, deployment)),
      ]),
    ],
  };
}

export function contextOfDeployment(store: Store, deployment: BundleDeployment): MaskContext {
  const { metadata, spec, status } = deployment;
  const bundle = store.get(BUNDLES, bundleNameOf(deployment));
  const { names = [], values = [], messages } = bundle ? contextOfBundle(store, bundle) : {};
  const { nonReady = [], modified = [] } = status.troubled ?? {};
  const resources = [...(status.resources ?? []), ...nonReady, ...modified];
  const own = namesOf([
    metadata.namespace,
    metadata.name,
    clusterNameOf(deployment)?.name,
    parseRelease(status.release)?.name,
    ...resources.flatMap(({ apiVersion, kind, namespace, name }) => [apiVersion, kind, namespace, name]),
    ...namesInOptions(spec.options),
  ]);
  return { names: [own, ...names], values: [...valuesOfDeployment(store, deployment), ...values], messages };
}

export function contextOfOrigin(store: Store, origin: Origin): MaskContext {
  const { metadata, spec, status } = origin as GitRepo;
  const bundles = [...store.group(BUNDLES, idOf(metadata)), store.get(BUNDLES, metadata) ?? []].flat();
  const names = [
    ...[metadata.namespace, metadata.name, spec.branch, spec.revision, status.commit, addressIn(spec.repo)],
    ...credentialsOf(origin).map(({ name }) => name),
    ...(spec.paths ?? []),
    ...namesInOptions(spec),
  ];
  return {
    names: [namesOf(names)],
    values: [wordsOf(valuesIn(spec)), ...bundles.flatMap((bundle) => contextOfBundle(store, bundle).values)],
  };
}

export function contextOfCluster({ metadata, spec }: Cluster): MaskContext {
  return { names: [namesOf([metadata.name, spec.kubeConfigSecret])], values: [wordsOf(spec.templateValues)] };
}

/** Where Bundles or deployments were read, their own findings give the text, checked against their own values. */
export function contextOfClusterSummary(store: Store, cluster: Cluster): MaskContext | undefined {
  const isToldElsewhere = store.groupKeys(BUNDLES).length + store.groupKeys(BUNDLE_DEPLOYMENTS).length > 0;
  return isToldElsewhere ? undefined : contextOfCluster(cluster);
}

function valuesOfDeployment(store: Store, deployment: BundleDeployment): Set<string>[] {
  const { metadata, spec } = deployment;
  const clusterName = clusterNameOf(deployment);
  const { record, valuesFrom = [] } = store.get(RELEASES, metadata) ?? {};
  const inline = wordsOf([
    valuesIn(spec.options),
    valuesIn(spec.stagedOptions),
    clusterName && store.get(CLUSTERS, clusterName)?.spec.templateValues,
    valuesFrom.map(({ values }) => values),
  ]);
  return [
    ...(inline.size > 0 ? [inline] : []),
    ...wordsInSecret(store.get(OPTIONS_SECRETS, metadata)),
    ...(record ? [wordsOfEncoded(record.config)] : []),
  ];
}

function wordsInSecret(secret: (KubeObject & { data?: Record<string, string> }) | undefined): Set<string>[] {
  return [...new Set(Object.values(secret?.data ?? {}))].map(wordsOfEncoded);
}

function valuesIn({ helm }: Options): unknown {
  return [helm?.values, helm?.templateValues];
}

function namesInOptions({ defaultNamespace, namespace, serviceAccount, helm }: Options): string[] {
  const sources = (helm?.valuesFrom ?? []).flatMap((one) => [
    one.configMapKeyRef?.name,
    one.secretKeyRef?.name,
  ]);
  const chart = [addressIn(helm?.chart), addressIn(helm?.repo), helm?.version, helm?.releaseName];
  return [defaultNamespace, namespace, serviceAccount, ...chart, ...sources].filter(
    (name) => typeof name === "string",
  );
}

/** A URL can hold a login, before its host or in its query. */
function addressIn(url: unknown): string | undefined {
  return typeof url === "string" && !/[@?]/.test(url) ? url : undefined;
}
