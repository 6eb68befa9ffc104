import { posix } from "node:path";
import { sha256 } from "#encoding/digest.ts";
import type { KubeObject, Name } from "#kube/objects.ts";
import { describeRef, refOf } from "#kube/objects.ts";
import { LABEL } from "./labels.ts";
import type { BundleDeployment, DeployedResource, GitRepo, Origin } from "./shapes.ts";

export const OPTIONS_SECRET_TYPE = "fleet.cattle.io/bundle-deployment/v1alpha1";

export const VALUES_SECRET_TYPE = "fleet.cattle.io/bundle-values/v1alpha1";

/** The key of a Bundle's own values in its Secret; the other keys are named after its targets. */
export const BUNDLE_VALUES_KEY = "values.yaml";

export const DEFAULT_SYSTEM_NAMESPACE = "cattle-fleet-system";

/** This is a constant of the agent, which no setting changes. */
const AGENTS_DEFAULT_NAMESPACE = "default";

export const COMMIT_HASH: RegExp = /^[\da-f]{7,64}$/;

export const LONGEST_RELEASE_NAME = 53;

/** Of the controller's Deployment, and of its ConfigMap. */
/** Of the agent's Deployment and its ConfigMap. */
export const AGENT_NAME = "fleet-agent";
export const CONTROLLER_NAME = "fleet-controller";

/** Stands where a deploymentID names its Content, while a BundleDeployment waits to be regenerated. */
export const REGENERATE_MARKER = "fleetdoctor-regenerate";

/** The Bundle that a BundleDeployment belongs to. One without the labels has no workspace. */
export function bundleNameOf({ metadata }: KubeObject): Name {
  return {
    namespace: metadata.labels?.[LABEL.workspace],
    name: metadata.labels?.[LABEL.bundle] ?? metadata.name,
  };
}

export function clusterNameOf({ metadata }: KubeObject): Name | undefined {
  const { [LABEL.cluster]: name, [LABEL.clusterWorkspace]: namespace } = metadata.labels ?? {};
  return name && namespace ? { namespace, name } : undefined;
}

export function credentialsOf({ metadata: { namespace }, spec }: Origin): Name[] {
  const names = [spec.clientSecretName, spec.helmSecretNameForPaths || spec.helmSecretName];
  return names.flatMap((name) => (name ? { namespace, name } : []));
}

/** A deploymentID is `<Content name>:<options hash>`. */
export function splitId(id: string): { content: string; optionsHash: string } {
  const colon = id.lastIndexOf(":");
  return { content: id.slice(0, Math.max(0, colon)), optionsHash: id.slice(colon + 1) };
}

/** A Content is named after the digest of its files, cut to fit a label. */
export function contentNameOf(digest: string): string {
  return `s-${digest}`.slice(0, 63);
}

/** The Content that the agent still has to install. OCI and HelmOp Bundles have none. */
export function contentAwaitedBy({ spec, status }: BundleDeployment): Name | undefined {
  if (!spec.deploymentID || spec.deploymentID === status.appliedDeploymentID) return undefined;
  const { content } = splitId(spec.deploymentID);
  return spec.ociContents || spec.helmChartOptions || !/^s-[\da-f]+$/.test(content)
    ? undefined
    : { name: content };
}

/** A BundleDeployment's `status.release`. */
export function parseRelease(release: string = ""): (Required<Name> & { revision: number }) | undefined {
  const [, namespace, name = "", revision] =
    /^([a-z\d][a-z\d-]*)\/([a-z\d][a-z\d.-]*):(\d+)$/.exec(release) ?? [];
  return namespace ? { namespace, name, revision: Number(revision) } : undefined;
}

export function describeResource({ kind = "", namespace, name = "" }: DeployedResource): string {
  return describeRef(refOf(kind, { namespace, name }));
}

/** Fleet's agent tells its own Bundle by the name alone. */
export function isAgentBundle({ name }: Name): boolean {
  return name.startsWith("fleet-agent");
}

/** Fleet's bootstrap gives the management cluster this name, in a namespace that can be configured. */
export const LOCAL_CLUSTER = "local";

/** How the names of the Bundles made from a GitRepo's path begin: HelmReleaseName in internal/names. */
export function bundlePrefixOf(repo: string, path: string): string {
  const name = posix
    .join(repo, path)
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "-")
    .replace(/-$/, "");
  // A name that is too long ends in a hash instead.
  return name.slice(0, 46);
}

/** The name of a path's Bundle, or of a Bundle's release: HelmReleaseName in internal/names. */
export function helmReleaseNameOf(text: string): string {
  const md5 = (of: string, length: number): string =>
    Bun.CryptoHasher.hash("md5", of, "hex").slice(0, length);
  const dashed = text.replaceAll("/", "-");
  const name = (/[^a-z\d-]/.test(dashed) ? `${dashed}-${md5(dashed, 8)}` : dashed)
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "-")
    .replace(/^-|-$/g, "");
  if (!name) return md5(text, 24);
  return name.length <= LONGEST_RELEASE_NAME
    ? name
    : `${name.slice(0, 47).replace(/-$/, "")}-${md5(name, 5)}`;
}

/** The release that the agent makes from these options: getOpts in internal/helmdeployer/deployer.go. */
export function releaseOf({ metadata, spec: { options } }: BundleDeployment): Required<Name> {
  return {
    namespace: options.namespace || options.defaultNamespace || AGENTS_DEFAULT_NAMESPACE,
    name: options.helm?.releaseName || helmReleaseNameOf(metadata.name),
  };
}

/** The Job that applies a GitRepo's present commit: jobName in gitops/reconciler, and SafeConcatName in internal/names. */
export function jobNameOf({ metadata, spec, status }: GitRepo): string {
  const suffix = Bun.CryptoHasher.hash("md5", `${spec.repo ?? ""}${status.commit ?? ""}`, "hex").slice(0, 5);
  const name = `${metadata.name}-${suffix}`;
  if (name.length < 64) return name;
  const kept = /[a-z\d]/.test(name.charAt(56)) ? 57 : 56;
  return `${name.slice(0, kept)}-${sha256(name).slice(0, 62 - kept)}`;
}

const CONTROLLER_OF_LEASE: Record<string, string> = {
  controller: CONTROLLER_NAME,
  gitops: "gitjob",
  helmops: "helmops",
};

/** The name that Fleet's chart gives to the Deployment which holds this Lease. */
export function controllerNameOf(lease: string): string | undefined {
  const [, role, shard] = /^fleet-(controller|gitops|helmops)-leader-election-shard(-.+)?$/.exec(lease) ?? [];
  return role && `${CONTROLLER_OF_LEASE[role]}${shard ? `-shard${shard}` : ""}`;
}
