import type { Scope } from "#analysis/analyzer.ts";
import type { Query } from "#kube/client.ts";
import type { Source } from "#store/source.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { TARGETS } from "#systems/fleet/facts/select.ts";
import { BUNDLE_DEPLOYMENTS, BUNDLES, GIT_REPOS, HELM_OPS } from "#systems/fleet/sources/management.ts";

/** The watches that tell when it is worth looking again. */
export function watchesFor({ namespace, targets }: Scope): [Source, Query][] {
  return targets.flatMap(({ type, name }): [Source, Query][] => {
    const named: Query = { namespace, fieldSelector: `metadata.name=${name}` };
    if (type === TARGETS.gitRepo) {
      const labelSelector = `${LABEL.repo}=${name}`;
      return [
        [GIT_REPOS, named],
        [BUNDLES, { namespace, labelSelector }],
        [BUNDLE_DEPLOYMENTS, { labelSelector }],
      ];
    }
    // A Bundle's status follows its deployments', on every cluster.
    if (type === TARGETS.cluster || type === TARGETS.clusterGroup) return [[BUNDLES, { namespace }]];
    const ofBundle: [Source, Query][] = [
      [BUNDLES, named],
      [BUNDLE_DEPLOYMENTS, { fieldSelector: named.fieldSelector }],
    ];
    return type === TARGETS.helmOp ? [[HELM_OPS, named], ...ofBundle] : ofBundle;
  });
}
