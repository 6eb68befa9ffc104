import type { KubeObject } from "#kube/objects.ts";
import type { ObjectOf } from "#store/shape.ts";
import { keeping, type Source, sourceOf } from "#store/source.ts";
import { GIT_REPO } from "#systems/fleet/api/resources.ts";
import { type Bundle, type HelmOp, MATCHER } from "#systems/fleet/api/shapes.ts";
import { BUNDLES, HELM_OPS } from "#systems/fleet/sources/management.ts";

/** Bundles with their files, which nothing but preflight needs. */
export const WHOLE_BUNDLES: Source<Bundle> = {
  ...BUNDLES,
  slim: (object: KubeObject): Bundle => ({
    ...BUNDLES.slim(object),
    spec: (object as Partial<Bundle>).spec ?? {},
  }),
};

export const WHOLE_HELM_OPS: Source<HelmOp> = {
  ...HELM_OPS,
  slim: (object: KubeObject): HelmOp => ({
    ...HELM_OPS.slim(object),
    spec: (object as Partial<HelmOp>).spec ?? {},
  }),
};

const JOB_SETTINGS = {
  spec: {
    repo: "",
    branch: "",
    revision: "",
    paths: [""],
    bundles: [{ base: "", options: "" }],
    targets: [MATCHER],
    targetNamespace: "",
    serviceAccount: "",
    forceSyncGeneration: 0,
    paused: false,
    keepResources: false,
    deleteNamespace: false,
    correctDrift: { enabled: false, force: false, keepFailHistory: false },
    clientSecretName: "",
    helmRepoURLRegex: "",
    ociRegistrySecret: "",
  },
};
export type Job = ObjectOf<typeof JOB_SETTINGS>;

export const GIT_REPO_JOBS: Source<Job> = sourceOf(GIT_REPO, keeping(JOB_SETTINGS));

/** The folders that its job reads. `bundles` replaces `paths`. */
export function pathsOf({ spec: { bundles, paths } }: Job): string[] {
  if (bundles?.length) return bundles.map(({ base = "" }) => base);
  return paths?.length ? paths : ["."];
}
