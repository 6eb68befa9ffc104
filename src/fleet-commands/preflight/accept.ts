// Which parts of a plan the entries of `--accept` cover.

import { type Acceptance, Acceptances } from "#analysis/accepted.ts";
import { type ObjectRef, parseId, refOf } from "#kube/objects.ts";
import { BUNDLE, CLUSTER, GIT_REPO } from "#systems/fleet/api/resources.ts";
import type { Problem } from "./types.ts";

/** `code` is absent for a deletion, an uninstall or the like, which only an entry without a `cause` covers. */
export type IsAccepted = (
  subject: Pick<Problem, "bundle" | "kind" | "clusters"> & { code?: string },
) => boolean;

/** `repoOf` gives the name of a Bundle's GitRepo. */
export function acceptanceOf(
  entries: Acceptance[],
  now: number,
  repoOf: (bundle: ObjectRef) => string | undefined,
): IsAccepted {
  const ownersOf = (object: ObjectRef): ObjectRef[] => {
    const name = object.kind === BUNDLE.kind && repoOf(object);
    return name ? [object, { ...object, kind: GIT_REPO.kind, name }] : [object];
  };
  const acceptances = new Acceptances(entries, ownersOf, now);
  return ({ bundle, kind = BUNDLE.kind, clusters, code }) => {
    const isCovered = (ofKind: string, id: string): boolean =>
      acceptances.covering(refOf(ofKind, parseId(id)), code).length > 0;
    return (
      isCovered(kind, bundle) || (clusters.length > 0 && clusters.every((id) => isCovered(CLUSTER.kind, id)))
    );
  };
}
