// What is kept of the resources that a status lists. A patch or a message can hold Secret data, so neither is.

import { reasonsIn } from "#analysis/reasons.ts";
import type { ResourceLists, ResourceStatus, ResourceStatuses, TroubledResource } from "../api/shapes.ts";

export function resourceListsOf({ nonReadyStatus, modifiedStatus }: ResourceStatuses = {}): ResourceLists {
  const slim = ({ kind, namespace, name }: ResourceStatus, reasons: string[]): TroubledResource => ({
    kind,
    namespace,
    name,
    reasons,
  });
  return {
    nonReady: nonReadyStatus?.map((resource) =>
      slim(resource, reasonsIn(resource.summary?.message?.join("\n"))),
    ),
    modified: modifiedStatus?.map((resource) => slim(resource, [changeOf(resource)])),
  };
}

/** ModifiedStatus.String in bundledeployment_types.go. */
function changeOf({ missing, exist, delete: isExtra }: ResourceStatus): string {
  if (missing) return exist ? "owned by another release" : "missing";
  return isExtra ? "extra" : "modified";
}
