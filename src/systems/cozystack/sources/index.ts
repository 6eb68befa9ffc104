import type { JsonMap } from "#encoding/json.ts";
import { type LastWrite, slimMetadata } from "#kube/metadata.ts";
import { DEPLOYMENT, type KubeObject, type Name, POD, type Resource, resourceOf } from "#kube/objects.ts";
import { NUDGE_ANNOTATION } from "#repair/write.ts";
import { type Fields, POD_TEMPLATE } from "#store/shape.ts";
import { METADATA_ONLY, type Source, sourceOf, withSpecFields } from "#store/source.ts";
import { ownersOf, writtenAt } from "../../stringdata/ownership.ts";
import { isReleaseAnnotation, releaseAnnotationsOf } from "../model/release-annotations.ts";

/** There is one API, and so one key. */
export const KEY = "cozystack";
export const NAMESPACE = "cozy-system";
export const API: Name = { namespace: NAMESPACE, name: "cozystack-api" };
export const CONTROLLER: Name = { namespace: NAMESPACE, name: "cozystack-controller" };

export const HASH_ANNOTATION = "cozystack.io/config-hash";
export const RESTART_ANNOTATION = "kubectl.kubernetes.io/restartedAt";

const DAEMON_SET: Resource = resourceOf("apps/v1", "DaemonSet");

export type Definition = KubeObject & {
  spec?: JsonMap & { application?: { kind?: string } };
  /** When each release annotation was last written, as far as `managedFields` tell. */
  annotatedAt: Record<string, string | undefined>;
};

export type Workload = KubeObject & {
  /** Only the annotations that we read or write. */
  spec: { template: { metadata: { annotations: Record<string, string | undefined> } } };
  image?: string;
  args: string[];
  isStopped: boolean;
  isAvailable: boolean;
  /** False if a new template replaces no Pod: a paused Deployment, or a DaemonSet with `OnDelete`. */
  rolls: boolean;
  hashWrite?: LastWrite;
  templateWrittenAt?: string;
};

const WORKLOAD_SHAPE = {
  spec: { replicas: 0, paused: false, updateStrategy: { type: "" }, template: POD_TEMPLATE },
  status: { availableReplicas: 0 },
};

function slimDefinition(definition: KubeObject & Pick<Definition, "spec">): Definition {
  const { metadata, spec } = definition;
  const keys = Object.keys(releaseAnnotationsOf(metadata));
  return {
    metadata: slimMetadata(definition, (key) => isReleaseAnnotation(key) || key === NUDGE_ANNOTATION),
    spec,
    annotatedAt: Object.fromEntries(
      keys.map((key) => [key, writtenAt(metadata, "metadata", "annotations", key)]),
    ),
  };
}

function slimWorkload(workload: KubeObject & Fields<typeof WORKLOAD_SHAPE>): Workload {
  const { metadata, spec, status } = workload;
  const all = spec?.template?.metadata?.annotations ?? {};
  const annotations = {
    [HASH_ANNOTATION]: all[HASH_ANNOTATION],
    [RESTART_ANNOTATION]: all[RESTART_ANNOTATION],
  };
  const containers = spec?.template?.spec?.containers ?? [];
  const container = containers.find(({ name }) => name === metadata.name) ?? containers[0];
  const [owner] = ownersOf(metadata, "spec", "template", "metadata", "annotations", HASH_ANNOTATION);
  return {
    metadata: slimMetadata(workload),
    spec: { template: { metadata: { annotations } } },
    image: container?.image,
    args: container?.args ?? [],
    isStopped: spec?.replicas === 0,
    isAvailable: Boolean(status?.availableReplicas),
    rolls: !spec?.paused && spec?.updateStrategy?.type !== "OnDelete",
    hashWrite: owner?.manager && owner.time ? { manager: owner.manager, time: owner.time } : undefined,
    templateWrittenAt: writtenAt(metadata, "spec", "template"),
  };
}

function definitions(kind: string): Source<Definition> {
  const resource = resourceOf("cozystack.io/v1alpha1", kind);
  return withSpecFields(sourceOf(resource, { essential: true, wholeSet: true, slim: slimDefinition }));
}

function workload(resource: Resource, { namespace, name }: Name): Source<Workload> {
  const what = `${resource.kind.toLowerCase()} ${name}`;
  const fieldSelector = `metadata.name=${name}`;
  return {
    what,
    resource,
    namespace,
    fieldSelector,
    essential: name === API.name,
    shape: WORKLOAD_SHAPE,
    slim: slimWorkload,
  };
}

export const APPLICATION_DEFINITIONS: Source<Definition> = definitions("ApplicationDefinition");
/** The kind's name before v1.0. */
export const RESOURCE_DEFINITIONS: Source<Definition> = definitions("CozystackResourceDefinition");
export const DEFINITIONS: Source<Definition>[] = [APPLICATION_DEFINITIONS, RESOURCE_DEFINITIONS];

export const API_WORKLOADS: Record<"Deployment" | "DaemonSet", Source<Workload>> = {
  Deployment: workload(DEPLOYMENT, API),
  DaemonSet: workload(DAEMON_SET, API),
};
export const CONTROLLER_WORKLOAD: Source<Workload> = workload(DEPLOYMENT, CONTROLLER);

/** Pods that were replaced for any reason have read the definitions afresh. */
export const API_PODS: Source = {
  what: "cozystack-api pods",
  resource: POD,
  namespace: NAMESPACE,
  labelSelector: `app=${API.name}`,
  wholeSet: true,
  ...METADATA_ONLY,
};
