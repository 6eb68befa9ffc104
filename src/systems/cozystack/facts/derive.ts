import { Sensitive } from "#analysis/sensitive.ts";
import { type Tracked, trackedOf } from "#analysis/tracked.ts";
import { hasOnlyKnownFields } from "#encoding/go-json.ts";
import { FIELD_MANAGER, type LastWrite, lastWrite, latest } from "#kube/metadata.ts";
import { idOf, type KubeObject, type ObjectRef, refOf } from "#kube/objects.ts";
import { NUDGE_ANNOTATION } from "#repair/write.ts";
import type { Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import { walksOf } from "#workloads/stored.ts";
import { LAYOUTS, type Layout } from "../api/layouts.ts";
import { isReadBy, isValidSetting, releaseAnnotationsOf } from "../model/release-annotations.ts";
import { dependenciesOf, HELM_RELEASE, HELM_RELEASES } from "../sources/helm-releases.ts";
import * as sources from "../sources/index.ts";
import { PACKAGE, PACKAGES } from "../sources/packages.ts";
import { knownVersionOf, layoutOf, workloadKindOf } from "../versions.ts";
import { configHash, type Variant } from "./config-hash.ts";
import type { HelmReleaseFacts } from "./helm-releases.ts";
import { helmReleaseFacts } from "./helm-releases.ts";
import { type PackageFacts, packageFacts } from "./packages.ts";

export type WorkloadKind = keyof typeof sources.API_WORKLOADS;

export type Facts = {
  origin: Store["origin"];
  /** Undefined for an image whose source we have not read. */
  release?: string;
  /** Undefined for a release that has no hash. */
  layout?: Layout;
  definitions: DefinitionFacts[];
  /** The definitions' hash in each variant; undefined unless all of them were read. */
  hashes?: Record<Variant, string>;
  hasUnknownFields: boolean;
  isInexact?: boolean;
  /** The kind that the controller patches, where that is known. */
  patchedKind?: WorkloadKind;
  workload?: WorkloadFacts;
  controller: "available" | "stopped" | "unknown";
  hasController?: boolean;
  helmReleases?: HelmReleaseFacts[];
  /** `namespace/name` of the dependencies that were looked for, and do not exist. */
  missingReleases?: string[];
  packages?: PackageFacts[];
  /** The definitions, Packages and HelmReleases, as `diff` compares them. */
  tracked?: Tracked[];
};

export type DefinitionFacts = {
  object: ObjectRef;
  resourceVersion?: string;
  /** By anyone but us. */
  lastWrite?: LastWrite;
  /** The release annotations that cozystack-api reads. */
  settings: { key: string; writtenAt?: string; isValid: boolean }[];
  helmReleases: number;
  nudge?: string;
  live?: Sensitive<KubeObject>;
};

export type WorkloadFacts = {
  object: ObjectRef & { kind: WorkloadKind };
  labels?: Record<string, string>;
  /** Changes with every change of the pod template, and when the workload is replaced. */
  revision: string;
  hash: string | null;
  hashWrite?: LastWrite;
  /** The earliest time at which a running Pod can have read the definitions. */
  podsStartedAt?: string;
  /** A Pod from before the last change of the template still runs. Undefined if the Pods were not read. */
  hasOldPods?: boolean;
  rolls: boolean;
  live?: Sensitive<KubeObject>;
};

export function derive(store: Store): Facts {
  const controller = store.get(sources.CONTROLLER_WORKLOAD, sources.CONTROLLER);
  const release = knownVersionOf((controller ?? findWorkload(store)?.[1])?.image);
  const patchedKind = controller && release ? workloadKindOf(release, controller.args) : undefined;
  const layout = release ? layoutOf(release) : newestLayoutFor(store);
  const source = definitionSourceOf(layout);
  const definitions = store.list(source);
  const workload = findWorkload(store, patchedKind);
  const hashIn = (variant: Variant): string => configHash(definitions, layout ?? "S1", variant);
  const isHashable = layout !== undefined && wereAllRead(store, source);
  return {
    origin: store.origin,
    release,
    layout,
    definitions: definitions.map((definition) => definitionFacts(store, source, definition, release)),
    hashes: isHashable ? { spec: hashIn("spec"), annotations: hashIn("annotations") } : undefined,
    hasUnknownFields:
      isHashable && definitions.some(({ spec }) => !hasOnlyKnownFields(LAYOUTS[layout], spec)),
    isInexact: definitions.some(({ metadata }) => metadata.isInexact) || undefined,
    patchedKind,
    workload: workload && workloadFacts(store, ...workload),
    controller: stateOf(controller),
    hasController: controller !== undefined,
    helmReleases: store
      .list(HELM_RELEASES)
      .map(helmReleaseFacts)
      .map((one) => ({ ...one, walks: walksOf(store, one.object) })),
    missingReleases: store
      .list(HELM_RELEASES)
      .flatMap(dependenciesOf)
      .filter((name) => store.origin === "cluster" && store.isAbsent(HELM_RELEASES, name))
      .map(idOf),
    packages: store.list(PACKAGES).map(packageFacts),
    tracked: [
      ...definitions.map((one) => trackedOf(refOf(source.resource.kind, one.metadata), one)),
      ...store.list(PACKAGES).map((one) => trackedOf(refOf(PACKAGE.kind, one.metadata), one)),
      ...store
        .list(HELM_RELEASES)
        .map((one) => trackedOf(refOf(HELM_RELEASE.kind, one.metadata), one, one.spec.suspend)),
    ],
  };
}

/** A snapshot before version 4 has only the objects' names. */
export function trackedIn({ tracked, definitions, helmReleases = [] }: Facts): Tracked[] {
  return (
    tracked ?? [
      ...definitions.map(({ object: ref }) => ({ ref })),
      ...helmReleases.map(({ object: ref, isSuspended: isPaused }) => ({ ref, isPaused })),
    ]
  );
}

/** False for a dump that holds only HelmReleases or Packages. */
export function hasApi({ origin, definitions, workload, hasController }: Facts): boolean {
  return origin === "cluster" || definitions.length > 0 || workload !== undefined || hasController === true;
}

/** The workload, or where it would be. */
export function apiOf({ workload, patchedKind }: Facts): ObjectRef {
  return workload?.object ?? refOf(patchedKind ?? "Deployment", sources.API);
}

export function definitionSourceOf(layout: Layout | undefined): Source<sources.Definition> {
  return layout === "S3" || layout === "S4" ? sources.APPLICATION_DEFINITIONS : sources.RESOURCE_DEFINITIONS;
}

function newestLayoutFor(store: Store): Layout {
  const hasOnlyOldKind =
    store.list(sources.APPLICATION_DEFINITIONS).length === 0 &&
    store.list(sources.RESOURCE_DEFINITIONS).length > 0;
  return hasOnlyOldKind ? "S2" : "S4";
}

/** After a fresh read has failed, what the store holds may be partial or old. */
function wereAllRead(store: Store, source: Source): boolean {
  return store.wasListed(source, source.namespace) && store.failedReads(source).length === 0;
}

function findWorkload(
  store: Store,
  preferred: WorkloadKind = "Deployment",
): [WorkloadKind, sources.Workload] | undefined {
  for (const kind of [preferred, "Deployment", "DaemonSet"] as const) {
    const workload = store.get(sources.API_WORKLOADS[kind], sources.API);
    if (workload && !workload.metadata.deletionTimestamp) return [kind, workload];
  }
  return undefined;
}

function stateOf(controller: sources.Workload | undefined): Facts["controller"] {
  if (controller?.isStopped) return "stopped";
  return controller?.isAvailable ? "available" : "unknown";
}

function definitionFacts(
  store: Store,
  source: Source,
  definition: sources.Definition,
  release?: string,
): DefinitionFacts {
  const { metadata, spec, annotatedAt } = definition;
  return {
    object: refOf(source.resource.kind, metadata),
    resourceVersion: metadata.resourceVersion,
    lastWrite: lastWrite(metadata, (manager) => manager !== FIELD_MANAGER),
    settings: Object.entries(releaseAnnotationsOf(metadata))
      .filter(([key]) => isReadBy(release, key))
      .map(([key, value]) => ({ key, writtenAt: annotatedAt[key], isValid: isValidSetting(key, value) })),
    helmReleases: store.group(HELM_RELEASES, spec?.application?.kind ?? "").length,
    nudge: metadata.annotations?.[NUDGE_ANNOTATION],
    live: new Sensitive(definition),
  };
}

function workloadFacts(store: Store, kind: WorkloadKind, workload: sources.Workload): WorkloadFacts {
  const { metadata, spec, hashWrite, templateWrittenAt, rolls } = workload;
  const pods = store.list(sources.API_PODS).filter((pod) => !pod.metadata.deletionTimestamp);
  const [oldestPod] = pods.flatMap((pod) => pod.metadata.creationTimestamp ?? []).sort();
  return {
    object: { ...refOf(kind, metadata), kind },
    labels: metadata.labels,
    revision: `${metadata.uid} ${metadata.generation}`,
    hash: spec.template.metadata.annotations[sources.HASH_ANNOTATION] || null,
    hashWrite,
    podsStartedAt: latest(templateWrittenAt, oldestPod),
    hasOldPods: wereAllRead(store, sources.API_PODS)
      ? oldestPod !== undefined && oldestPod < (templateWrittenAt ?? "")
      : undefined,
    rolls,
    live: new Sensitive(workload),
  };
}
