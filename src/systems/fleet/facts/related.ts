// The other Bundles that a repair of one Bundle can set off, or be held up by.

import type { Name } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { LABEL } from "../api/labels.ts";
import type { Bundle, Dependency } from "../api/shapes.ts";
import { dependenciesIn } from "../model/dependencies.ts";
import { BUNDLES } from "../sources/management.ts";
import { bundleFaultOf } from "./state.ts";
import type { BundleGroup } from "./types.ts";

/** Those that it may depend on, and those that may depend on it. A selector could mean any. */
export function linkedBundles(store: Store, { metadata, spec }: Bundle): Bundle[] {
  const mayMean = (dependencies: Dependency[], other: Name): boolean =>
    dependencies.some(({ name }) => !name || name === other.name);
  return othersInWorkspace(store, metadata).filter(
    (other) => mayMean(dependenciesIn(spec), other.metadata) || mayMean(dependenciesIn(other.spec), metadata),
  );
}

/** A forced sync applies them all. */
export function bundlesOfSameRepo(store: Store, { metadata }: Bundle): Bundle[] {
  const repo = metadata.labels?.[LABEL.repo];
  return othersInWorkspace(store, metadata).filter(
    (other) => repo !== undefined && other.metadata.labels?.[LABEL.repo] === repo,
  );
}

export function relatedBundles(store: Store, group: BundleGroup): Name[] {
  const bundle = store.get(BUNDLES, group.ref);
  if (!bundle || !group.bundle) return [];
  const ofRepo = bundleFaultOf(group.bundle) ? bundlesOfSameRepo(store, bundle) : [];
  return [...new Set([...linkedBundles(store, bundle), ...ofRepo])].map(({ metadata }) => metadata);
}

function othersInWorkspace(store: Store, { namespace, name }: Name): Bundle[] {
  return store
    .list(BUNDLES)
    .filter(({ metadata }) => metadata.namespace === namespace && metadata.name !== name);
}
