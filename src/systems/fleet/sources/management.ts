// What is read of each kind, and what is kept of it.

import { isMap } from "#encoding/json.ts";
import { yamlProblemIn } from "#encoding/yaml.ts";
import { slimMetadata } from "#kube/metadata.ts";
import {
  CONFIG_MAP,
  DEPLOYMENT,
  idOf,
  type KubeObject,
  LEASE,
  NAMESPACE,
  SECRET,
  type Secret,
} from "#kube/objects.ts";
import { type Fields, POD_TEMPLATE, TEXTS, TIME } from "#store/shape.ts";
import { keeping, METADATA_ONLY, type Source, sourceOf, withSpecFields } from "#store/source.ts";
import { specFieldsOf } from "#store/spec-fields.ts";
import { readDuration } from "#support/duration.ts";
import { interner } from "#support/intern.ts";
import { WALK_SOURCES } from "#workloads/sources.ts";
import { type StringDataTrace, traceStringData } from "../../stringdata/trace.ts";
import { fileFactsOf } from "../api/file-facts.ts";
import { chartMessagesIn } from "../api/files.ts";
import { isExported, LABEL } from "../api/labels.ts";
import { bundleNameOf, CONTROLLER_NAME, OPTIONS_SECRET_TYPE, VALUES_SECRET_TYPE } from "../api/names.ts";
import {
  BUNDLE,
  BUNDLE_DEPLOYMENT,
  CLUSTER,
  CLUSTER_GROUP,
  CONTENT,
  GIT_REPO,
  HELM_OP,
  NAMESPACE_MAPPING,
  POLICY,
} from "../api/resources.ts";
import type {
  Bundle,
  BundleDeployment,
  Cluster,
  ClusterGroup,
  DeployedResource,
  GitRepo,
  HelmOp,
  Options,
  Policy,
} from "../api/shapes.ts";
import {
  BUNDLE_DEPLOYMENT_SHAPE,
  BUNDLE_SHAPE,
  CLUSTER_GROUP_SHAPE,
  CLUSTER_SHAPE,
  GIT_REPO_SHAPE,
  HELM_OP_SHAPE,
  NAMESPACE_MAPPING_SHAPE,
  POLICY_SHAPE,
} from "../api/shapes.ts";
import { hashOptionsData, optionsDataOf } from "../model/values-hash.ts";
import { resourceListsOf } from "./status.ts";

export type TracedSecret = Secret & { trace?: StringDataTrace };
export type OptionsSecret = TracedSecret & { hash: string };

const internValues: (text: string) => string = interner((text: string) => text);
const internOptions: (options: Options) => Options = interner<Options>(JSON.stringify);
const internResources = interner<DeployedResource[]>(JSON.stringify);

const isOurs = (annotation: string): boolean => annotation.startsWith("fleetdoctor/");
const byNamespace = <T extends KubeObject>({ metadata }: T): string | undefined => metadata.namespace;

function slimSecret(object: KubeObject): TracedSecret {
  const { type, data = {} } = object as Secret;
  const trace = traceStringData(object);
  let previous = "";
  for (const key in data) {
    // The two keys are mostly equal, and comparing them is quicker than looking each up.
    if (data[key] !== previous) previous = internValues(data[key] ?? "");
    data[key] = previous;
  }
  return { metadata: slimMetadata(object, isOurs), type: type && internValues(type), data, trace };
}

function slimResource({ apiVersion, kind, namespace, name }: DeployedResource): DeployedResource {
  return { apiVersion, kind, namespace, name };
}

function secretsOfType(type: string): Source<TracedSecret> {
  return sourceOf(SECRET, {
    essential: true,
    isBulk: true,
    fieldSelector: `type=${type}`,
    shape: { type: "", data: TEXTS },
    slim: slimSecret,
  });
}

export const OPTIONS_SECRETS: Source<OptionsSecret> = {
  ...secretsOfType(OPTIONS_SECRET_TYPE),
  // Hashed on arrival, while the server is still busy with the rest of the list.
  slim(object: KubeObject): OptionsSecret {
    const { metadata, type, data, trace } = slimSecret(object);
    return { metadata, type, data, trace, hash: internValues(hashOptionsData(optionsDataOf(data))) };
  },
};
export const VALUES_SECRETS: Source<TracedSecret> = secretsOfType(VALUES_SECRET_TYPE);

export const BUNDLES: Source<Bundle> = sourceOf(BUNDLE, {
  shape: BUNDLE_SHAPE,
  essential: true,
  groupBy: ({ metadata }: Bundle): string => idOf({ ...metadata, name: metadata.labels?.[LABEL.repo] ?? "" }),
  slim(object: KubeObject): Bundle {
    const { resources, ...spec } = (object as Partial<Bundle>).spec ?? {};
    const fileNames = resources?.map(({ name = "" }) => name);
    const kept = keeping({ status: BUNDLE_SHAPE.status }).slim(object);
    // Unpacking every file of every Bundle would slow a scan, so that is done only for one that is not Ready.
    const isFailing = kept.status.conditions?.some(({ status }) => status === "False");
    const files = resources?.filter(({ content = "", encoding }) =>
      encoding ? isFailing : content.includes("fail") || content.includes("required"),
    );
    // `diff` has its own words for the files and the values.
    const specFields = specFieldsOf(object, ["paused", "resources", "valuesHash"]);
    return {
      ...kept,
      spec,
      specFields,
      fileNames,
      chartMessages: files && chartMessagesIn(files),
      files: fileFactsOf({ ...spec, resources }, isFailing === true),
    };
  },
});

export const BUNDLE_DEPLOYMENTS: Source<BundleDeployment> = sourceOf(BUNDLE_DEPLOYMENT, {
  shape: BUNDLE_DEPLOYMENT_SHAPE,
  essential: true,
  isBulk: true,
  groupBy: (deployment: BundleDeployment): string => idOf(bundleNameOf(deployment)),
  slim(object: KubeObject): BundleDeployment {
    const { spec, status } = object as Partial<BundleDeployment>;
    const id = spec?.deploymentID;
    const sharingId = (other: string | undefined): string | undefined => (other === id ? id : other);
    const failing = status?.conditions?.filter((condition) => condition.status !== "True");
    const isTroubled = !status?.ready || !status.nonModified;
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
        troubled: isTroubled ? resourceListsOf(status) : undefined,
        resources: status?.resources && internResources(status.resources.map(slimResource)),
      },
    };
  },
});

export const CLUSTERS: Source<Cluster> = withSpecFields(
  sourceOf(CLUSTER, {
    essential: true,
    groupBy: byNamespace,
    // Templates can read every annotation but those of kubectl and Rancher.
    ...keeping(CLUSTER_SHAPE, isExported),
  }),
  "paused",
);

export const CLUSTER_GROUPS: Source<ClusterGroup> = withSpecFields(
  sourceOf(CLUSTER_GROUP, {
    groupBy: byNamespace,
    ...keeping(CLUSTER_GROUP_SHAPE),
  }),
);

export const MAPPINGS = sourceOf(NAMESPACE_MAPPING, {
  groupBy: byNamespace,
  ...keeping(NAMESPACE_MAPPING_SHAPE),
});

/** Only `preflight` reads them. */
export const POLICIES: Source<Policy> = sourceOf(POLICY, {
  groupBy: byNamespace,
  isUnwatched: true,
  ...keeping(POLICY_SHAPE),
});

export const GIT_REPOS: Source<GitRepo> = withSpecFields(
  sourceOf(GIT_REPO, keeping(GIT_REPO_SHAPE, isOurs)),
  "paused",
);

/** The names of all Bundles of a GitRepo, kept under its name. */
export const REPO_BUNDLES: Source<KubeObject & { names?: string[] }> = sourceOf(BUNDLE, METADATA_ONLY);
export const HELM_OPS: Source<HelmOp> = withSpecFields(sourceOf(HELM_OP, keeping(HELM_OP_SHAPE)), "paused");

/** Only whether they exist: the logins that a GitRepo or HelmOp names, and what else a dump holds. */
export const ANY_SECRETS: Source<Secret> = sourceOf(SECRET, {
  what: "repository logins",
  byNameOnly: true,
  metadataOnly: true,
  slim: ({ metadata: { namespace, name }, type }: Secret): Secret => ({
    metadata: { namespace, name },
    type,
  }),
});

/** `agentlessWorkspace` is where the Cluster `local` is left without an agent, if it is. */
type Config = KubeObject & { checkinIntervalMs?: number; agentlessWorkspace?: string };

export const CONFIG: Source<Config> = sourceOf(CONFIG_MAP, {
  what: "Fleet's configuration",
  byNameOnly: true,
  shape: { data: TEXTS },
  slim(object: Secret): Config {
    const [config] = yamlProblemIn(object.data?.config ?? "").documents ?? [];
    const { agentCheckinInterval = "", bootstrap } = isMap(config) ? config : {};
    return {
      metadata: slimMetadata(object),
      checkinIntervalMs: readDuration(String(agentCheckinInterval)),
      agentlessWorkspace:
        isMap(bootstrap) && bootstrap.localAgentDisabled === true ? String(bootstrap.namespace) : undefined,
    };
  },
});

export const CONTENTS: Source = sourceOf(CONTENT, { ...METADATA_ONLY, byNameOnly: true });
export const NAMESPACES: Source = sourceOf(NAMESPACE, { ...METADATA_ONLY, byNameOnly: true });

export const LEASES = sourceOf(LEASE, {
  groupBy: byNamespace,
  byNameOnly: true,
  ...keeping({ spec: { renewTime: TIME, leaseDurationSeconds: 0 } }),
});

export const CONTROLLER: Source<KubeObject & { image?: string }> = sourceOf(DEPLOYMENT, {
  shape: { spec: { template: POD_TEMPLATE } },
  fieldSelector: `metadata.name=${CONTROLLER_NAME}`,
  slim(object: KubeObject & { spec?: { template?: Fields<typeof POD_TEMPLATE> } }) {
    const containers = object.spec?.template?.spec?.containers ?? [];
    const container = containers.find(({ name }) => name === CONTROLLER_NAME) ?? containers[0];
    return { metadata: slimMetadata(object), image: container?.image };
  },
});

export const WORKSPACE_SOURCES: Source[] = [CLUSTERS, CLUSTER_GROUPS, MAPPINGS];
export const SOURCES: Source[] = [
  ...[
    BUNDLES,
    BUNDLE_DEPLOYMENTS,
    OPTIONS_SECRETS,
    VALUES_SECRETS,
    ...WORKSPACE_SOURCES,
    GIT_REPOS,
    HELM_OPS,
  ],
  ...[CONTENTS, NAMESPACES, LEASES, CONTROLLER, CONFIG, ANY_SECRETS, POLICIES],
  ...WALK_SOURCES,
];
