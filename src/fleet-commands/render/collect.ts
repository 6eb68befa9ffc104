// Reads the live Bundles that a scope means, and what it takes to render them.

import type { Scope } from "#analysis/analyzer.ts";
import type { Query } from "#kube/client.ts";
import type { Collector } from "#store/collector.ts";
import { addressOf } from "#store/source.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { TARGETS } from "#systems/fleet/facts/select.ts";
import { BUNDLES, VALUES_SECRETS } from "#systems/fleet/sources/management.ts";
import { collectTargets, workspacesOf } from "../collect-targets.ts";
import { splitTargets } from "./select.ts";

export async function collectLive(collector: Collector, scope: Scope): Promise<void> {
  const { ofBundles } = splitTargets(scope);
  const queries: Query[] = ofBundles.map(({ type, name }) =>
    type === TARGETS.gitRepo
      ? { labelSelector: `${LABEL.repo}=${name}` }
      : { fieldSelector: `metadata.name=${name}` },
  );
  const lists = (queries.length > 0 ? queries : [{}]).map((query) =>
    collector.list(BUNDLES, { ...query, namespace: scope.namespace }),
  );
  const bundles = (await Promise.all(lists)).flat();
  const names = new Set(bundles.map(({ metadata }) => metadata.name));
  const withSecret = bundles.filter(({ spec }) => spec.valuesHash);
  await Promise.all([
    collectTargets(
      collector,
      workspacesOf(bundles),
      names.size === 1 ? { labelSelector: `${LABEL.bundle}=${[...names].join()}` } : {},
    ),
    collector.refresh(withSecret.map(({ metadata }) => addressOf(VALUES_SECRETS, metadata))),
  ]);
}
