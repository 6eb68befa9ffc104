// What is read of each kind, and what is kept of it.

import type { V1Deployment } from "@kubernetes/client-node";
import {
  DEPLOYMENT,
  idOf,
  type KubeObject,
  LEASE,
  NAMESPACE,
  type Name,
  type Resource,
  SECRET,
  type Secret,
} from "#kube/objects.ts";
import { slimMetadata } from "#store/metadata.ts";
import type { Source } from "#store/source.ts";
import { CONDITIONS, POD_TEMPLATE } from "#store/source.ts";
import { interner } from "#support/intern.ts";
import { type StringDataTrace, traceStringData } from "#systems/stringdata/trace.ts";
import {
  BUNDLE,
  BUNDLE_DEPLOYMENT,
  type Bundle,
  type BundleDeployment,
  bundleNameOf,
  CLUSTER,
  CLUSTER_GROUP,
  type Cluster,
  type ClusterGroup,
  CONTENT,
  type ControllerDeployment,
  type DeployedResource,
  GIT_REPO,
  type GitRepo,
  HELM_OP,
  isExported,
  type Lease,
  NAMESPACE_MAPPING,
  type NamespaceMapping,
  OPTIONS_SECRET_TYPE,
  type Options,
  SYSTEM_NAMESPACE,
  VALUES_SECRET_TYPE,
} from "../objects.ts";
import { BUNDLE_DEPLOYMENT_SHAPE, BUNDLE_SHAPE, SELECTOR } from "./shapes.ts";

export type TracedSecret = Secret & { trace?: StringDataTrace };

export const CONTROLLER_NAME: Name = { namespace: SYSTEM_NAMESPACE, name: "fleet-controller" };

const internValues: (text: string) => string = interner((text: string) => text);
const internOptions: (options: Options) => Options = interner<Options>(JSON.stringify);
const internResources: (resources: DeployedResource[]) => DeployedResource[] = interner<DeployedResource[]>(
  JSON.stringify,
);

const isOurs = (annotation: string): boolean => annotation.startsWith("fleetdoctor/");
const byNamespace = ({ metadata }: KubeObject): string | undefined => metadata.namespace;
const metadataAlone = (object: KubeObject): KubeObject => ({ metadata: slimMetadata(object) });

function source<T extends KubeObject>(
  resource: Resource,
  details: Omit<Source<T>, "resource" | "what">,
): Source<T> {
  return { what: resource.plural, resource, ...details };
}

function slimSecret(object: KubeObject): TracedSecret {
  const { type, data = {} } = object as Secret;
  const trace = traceStringData(object);
  let previous = "";
  for (const key in data) {
    // The two halves are mostly equal, and comparing them is quicker than looking each up.
    if (data[key] !== previous) previous = internValues(data[key] ?? "");
    data[key] = previous;
  }
  return { metadata: slimMetadata(object, isOurs), type: type && internValues(type), data, trace };
}

function secretsOfType(type: string): Source<TracedSecret> {
  return source(SECRET, {
    essential: true,
    isBulk: true,
    fieldSelector: `type=${type}`,
    shape: { type: "", data: { "*": "" } },
    slim: slimSecret,
  });
}

export const OPTIONS_SECRETS: Source<TracedSecret> = secretsOfType(OPTIONS_SECRET_TYPE);
export const VALUES_SECRETS: Source<TracedSecret> = secretsOfType(VALUES_SECRET_TYPE);

export const BUNDLES: Source<Bundle> = source(BUNDLE, {
  shape: BUNDLE_SHAPE,
  essential: true,
  slim(object: KubeObject): Bundle {
    const { resources: _, ...spec } = (object as Partial<Bundle>).spec ?? {};
    const { observedGeneration, conditions, resourcesSha256Sum, ...rest } =
      (object as Partial<Bundle>).status ?? {};
    const { unavailablePartitions, maxUnavailablePartitions, partitions } = rest;
    const rollout = { unavailablePartitions, maxUnavailablePartitions, partitions };
    const status = { observedGeneration, conditions, resourcesSha256Sum, ...rollout };
    return { metadata: slimMetadata(object), spec, status };
  },
});

export const BUNDLE_DEPLOYMENTS: Source<BundleDeployment> = source(BUNDLE_DEPLOYMENT, {
  shape: BUNDLE_DEPLOYMENT_SHAPE,
  essential: true,
  isBulk: true,
  groupBy: (deployment: BundleDeployment): string => idOf(bundleNameOf(deployment)),
  slim(object: KubeObject): BundleDeployment {
    const { spec, status } = object as Partial<BundleDeployment>;
    const id = spec?.deploymentID;
    const sharingId = (other: string | undefined): string | undefined => (other === id ? id : other);
    const failing = status?.conditions?.filter((condition) => condition.status === "False");
    return {
      metadata: slimMetadata(object, isOurs),
      spec: {
        ...spec,
        stagedDeploymentID: sharingId(spec?.stagedDeploymentID),
        options: internOptions(spec?.options ?? {}),
        stagedOptions: internOptions(spec?.stagedOptions ?? {}),
      },
      status: {
        appliedDeploymentID: sharingId(status?.appliedDeploymentID),
        release: status?.release && internValues(status.release),
        ready: status?.ready,
        nonModified: status?.nonModified,
        syncGeneration: status?.syncGeneration,
        conditions: failing?.length ? failing : undefined,
        resources:
          status?.resources &&
          internResources(
            status.resources.map(({ apiVersion, kind, namespace, name }) => ({
              apiVersion,
              kind,
              namespace,
              name,
            })),
          ),
      },
    };
  },
});

export const CLUSTERS: Source<Cluster> = source<Cluster>(CLUSTER, {
  shape: { status: { namespace: "", agent: { lastSeen: "" } } },
  essential: true,
  groupBy: byNamespace,
  slim(object: KubeObject): Cluster {
    const { spec, status } = object as Partial<Cluster>;
    return {
      // Templates can read every annotation but those of kubectl and Rancher.
      metadata: slimMetadata(object, isExported),
      spec: { paused: spec?.paused, templateValues: spec?.templateValues },
      status: { namespace: status?.namespace, agent: { lastSeen: status?.agent?.lastSeen } },
    };
  },
});

export const CLUSTER_GROUPS: Source<ClusterGroup> = source<ClusterGroup>(CLUSTER_GROUP, {
  shape: { spec: { selector: SELECTOR } },
  essential: false,
  groupBy: byNamespace,
  slim: (object: KubeObject): ClusterGroup => ({
    metadata: slimMetadata(object),
    spec: { selector: (object as Partial<ClusterGroup>).spec?.selector },
  }),
});

export const MAPPINGS: Source<NamespaceMapping> = source(NAMESPACE_MAPPING, {
  shape: { bundleSelector: SELECTOR, namespaceSelector: SELECTOR },
  essential: false,
  groupBy: byNamespace,
  slim(object: KubeObject): NamespaceMapping {
    const { bundleSelector, namespaceSelector } = object as NamespaceMapping;
    return { metadata: slimMetadata(object), bundleSelector, namespaceSelector };
  },
});

export const GIT_REPOS: Source<GitRepo> = source(GIT_REPO, {
  shape: { status: { commit: "", conditions: CONDITIONS } },
  essential: false,
  slim(object: KubeObject): GitRepo {
    const { spec, status } = object as Partial<GitRepo>;
    const { commit, observedGeneration, updateGeneration, conditions } = status ?? {};
    return {
      metadata: slimMetadata(object),
      spec: { paused: spec?.paused, forceSyncGeneration: spec?.forceSyncGeneration },
      status: { commit, observedGeneration, updateGeneration, conditions },
    };
  },
});

export const HELM_OPS: Source = source(HELM_OP, {
  essential: false,
  metadataOnly: true,
  slim: metadataAlone,
});

const METADATA_BY_NAME = {
  essential: false,
  metadataOnly: true,
  byNameOnly: true,
  slim: metadataAlone,
} as const;
export const CONTENTS: Source = source(CONTENT, METADATA_BY_NAME);
export const NAMESPACES: Source = source(NAMESPACE, METADATA_BY_NAME);

export const LEASES: Source<Lease> = source(LEASE, {
  essential: false,
  namespace: SYSTEM_NAMESPACE,
  byNameOnly: true,
  slim: (object: KubeObject): Lease => ({
    metadata: slimMetadata(object),
    spec: (object as Partial<Lease>).spec ?? {},
  }),
});

export const CONTROLLER: Source<ControllerDeployment> = source(DEPLOYMENT, {
  shape: { spec: { template: POD_TEMPLATE } },
  essential: false,
  namespace: SYSTEM_NAMESPACE,
  fieldSelector: `metadata.name=${CONTROLLER_NAME.name}`,
  slim(object: KubeObject): ControllerDeployment {
    const containers = (object as unknown as V1Deployment).spec?.template?.spec?.containers ?? [];
    const container = containers.find(({ name }) => name === CONTROLLER_NAME.name) ?? containers[0];
    return { metadata: slimMetadata(object), image: container?.image };
  },
});

export const SOURCES: Source[] = [
  BUNDLES,
  BUNDLE_DEPLOYMENTS,
  OPTIONS_SECRETS,
  VALUES_SECRETS,
  CLUSTERS,
  CLUSTER_GROUPS,
  MAPPINGS,
  GIT_REPOS,
  HELM_OPS,
  CONTENTS,
  NAMESPACES,
  LEASES,
  CONTROLLER,
];
