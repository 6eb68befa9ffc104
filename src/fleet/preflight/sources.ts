import type { KubeObject } from "#kube/objects.ts";
import type { Source } from "#store/source.ts";
import type { Bundle, HelmOp } from "#systems/fleet/api/shapes.ts";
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
