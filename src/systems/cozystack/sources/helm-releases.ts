// Flux's HelmReleases, through which Cozystack installs its Packages and its apps.

import type { Name, Resource } from "#kube/objects.ts";
import { resourceOf } from "#kube/objects.ts";
import type { ObjectOf } from "#store/shape.ts";
import { TIME } from "#store/shape.ts";
import type { Source } from "#store/source.ts";
import { keeping, sourceOf } from "#store/source.ts";

export const HELM_RELEASE: Resource = resourceOf("helm.toolkit.fluxcd.io/v2", "HelmRelease");
export const LABEL = {
  package: "cozystack.io/package",
  applicationKind: "apps.cozystack.io/application.kind",
  applicationName: "apps.cozystack.io/application.name",
} as const;

const SHAPE = {
  spec: {
    suspend: false,
    releaseName: "",
    targetNamespace: "",
    chartRef: { kind: "", name: "", namespace: "" },
    dependsOn: [{ name: "", namespace: "" }],
  },
  status: {
    observedGeneration: 0,
    conditions: [{ type: "", status: "", reason: "", message: "", lastTransitionTime: TIME }],
    failures: 0,
    history: [{ status: "", lastDeployed: TIME }],
  },
};

export type HelmRelease = ObjectOf<typeof SHAPE>;

export const HELM_RELEASES: Source<HelmRelease> = sourceOf(HELM_RELEASE, {
  ...keeping(SHAPE),
  groupBy: ({ metadata }: HelmRelease): string | undefined => metadata.labels?.[LABEL.applicationKind],
});

export function dependenciesOf({ metadata, spec }: HelmRelease): Name[] {
  return (spec.dependsOn ?? []).map(({ namespace, name = "" }) => ({
    namespace: namespace || metadata.namespace,
    name,
  }));
}
