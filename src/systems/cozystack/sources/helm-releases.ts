// Flux's HelmReleases, through which Cozystack installs its Packages and its apps.

import { wordsOf } from "#analysis/errors/mask.ts";
import type { KubeObject, Name, Resource } from "#kube/objects.ts";
import { resourceOf } from "#kube/objects.ts";
import type { ObjectOf } from "#store/shape.ts";
import { TIME } from "#store/shape.ts";
import type { Source } from "#store/source.ts";
import { keeping, sourceOf } from "#store/source.ts";
import { specFieldsOf } from "#store/spec-fields.ts";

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
    timeout: "",
    install: { timeout: "" },
    upgrade: { timeout: "" },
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

/** The words of its values are kept only while it has an error, from which they must be masked. */
export type HelmRelease = ObjectOf<typeof SHAPE> & { valueWords?: string[] };

export const HELM_RELEASES: Source<HelmRelease> = sourceOf(HELM_RELEASE, {
  shape: SHAPE,
  slim(object: KubeObject & { spec?: { values?: unknown } }): HelmRelease {
    const release = { ...keeping(SHAPE).slim(object), specFields: specFieldsOf(object, ["suspend"]) };
    const hasError = release.status.conditions?.some(({ status }) => status === "False");
    return hasError ? { ...release, valueWords: [...wordsOf(object.spec?.values)] } : release;
  },
  groupBy: ({ metadata }: HelmRelease): string | undefined => metadata.labels?.[LABEL.applicationKind],
});

export function dependenciesOf({ metadata, spec }: HelmRelease): Name[] {
  return (spec.dependsOn ?? []).map(({ namespace, name = "" }) => ({
    namespace: namespace || metadata.namespace,
    name,
  }));
}
