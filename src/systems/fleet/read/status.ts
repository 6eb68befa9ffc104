// What is kept of the resources that a status lists. A patch or a message can hold Secret data, so neither is.

import { reasonsIn } from "#analysis/reasons.ts";
import type { ResourceLists, TroubledResource } from "../objects.ts";

type ApiResource = Omit<TroubledResource, "reasons"> & {
  summary?: { message?: string[] };
  missing?: boolean;
  exist?: boolean;
  delete?: boolean;
};

export type ApiResourceLists = { nonReadyStatus?: ApiResource[]; modifiedStatus?: ApiResource[] };

export function resourceListsOf({ nonReadyStatus, modifiedStatus }: ApiResourceLists = {}): ResourceLists {
  const slim = ({ kind, namespace, name }: ApiResource, reasons: string[]): TroubledResource => ({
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
function changeOf({ missing, exist, delete: isExtra }: ApiResource): string {
  if (missing) return exist ? "owned by another release" : "missing";
  return isExtra ? "extra" : "modified";
}
