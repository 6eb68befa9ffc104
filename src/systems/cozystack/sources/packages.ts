// Cozystack's Packages, from which its operator makes the HelmReleases of the platform.

import { type KubeObject, type Resource, resourceOf } from "#kube/objects.ts";
import { type ObjectOf, TIME } from "#store/shape.ts";
import { keeping, type Source, sourceOf, withSpecFields } from "#store/source.ts";

export const PACKAGE: Resource = resourceOf("cozystack.io/v1alpha1", "Package");

const SHAPE = {
  spec: { variant: "" },
  status: {
    conditions: [{ type: "", status: "", reason: "", lastTransitionTime: TIME }],
    dependencies: { "*": { ready: false } },
  },
};

export type Package = KubeObject & ObjectOf<typeof SHAPE>;

export const PACKAGES: Source<Package> = withSpecFields(sourceOf(PACKAGE, keeping(SHAPE)));
