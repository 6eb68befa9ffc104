import type { Explanation } from "#analysis/errors/explain.ts";
import type { JsonMap } from "#encoding/json.ts";
import type { KubeObject } from "#kube/objects.ts";
import type { Bundle, DeployedResource, Options } from "#systems/fleet/api/shapes.ts";
import type { Identity } from "../resources.ts";
import type { ObjectChange } from "../types.ts";

export type Manifest = KubeObject & JsonMap;

/** What a chart can ask of a cluster. Each API is `group/version` or `group/version/Kind`, as in Helm. */
export type Capabilities = {
  kubeVersion?: string;
  apis: string[];
  /** The cluster was asked. Otherwise `apis` only adds to those that Helm assumes. */
  isComplete: boolean;
};

/** `options` has the values inline. */
export type Installation = { bundle: Bundle; options: Options; capabilities?: Capabilities };

/** The objects of one release, by their identity. Of one that `isUnrendered`, only the agent's record is known. */
export type Objects = Map<string, { identity: Identity; manifest: Manifest; isUnrendered?: boolean }>;

/** A release as the commit makes it. Without `changes`, any of its objects may change. */
export type RenderedRelease = {
  installation: Installation;
  objects: Objects;
  changes?: ObjectChange[];
  isUpgrade: boolean;
};

/** What a Bundle installs on the clusters that were rendered alike. */
export type Installed = { clusters: string[]; objects: Objects };

/** What the agent says that it has installed. That need not be the last commit. */
export type Running = {
  isLastCommit: boolean;
  /** The new commit gives the very ID that the agent last installed. */
  isRevert?: boolean;
  /** The installed release has that option. */
  keepsResources: boolean;
  /** Why the last commit has not installed. */
  error?: Explanation;
  resources?: DeployedResource[];
};

/** A side is absent where the cluster has no deployment, and is a reason where it cannot be rendered. */
export type Upgrade = {
  cluster: string;
  before?: Installation | string;
  after?: Installation | string;
  running?: Running;
};
