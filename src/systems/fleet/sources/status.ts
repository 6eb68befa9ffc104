// What is kept of the resources that a status lists. A patch or a message can hold Secret data, so neither is.

import { explain } from "#analysis/errors/explain.ts";
import { isMap } from "#encoding/json.ts";
import { yamlProblemIn } from "#encoding/yaml.ts";
import type { ResourceLists, ResourceStatus, ResourceStatuses, TroubledResource } from "../api/shapes.ts";

export function resourceListsOf({ nonReadyStatus, modifiedStatus }: ResourceStatuses = {}): ResourceLists {
  const slim = (
    { apiVersion, kind, namespace, name, patch }: ResourceStatus,
    reasons: string[],
  ): TroubledResource => ({
    apiVersion,
    pointers: patch ? pointersIn(patch) : undefined,
    kind,
    namespace,
    name,
    reasons,
  });
  return {
    nonReady: nonReadyStatus?.map((resource) =>
      slim(resource, explain(resource.summary?.message?.join("\n")).reasons ?? []),
    ),
    modified: modifiedStatus?.map((resource) => slim(resource, [changeOf(resource)])),
  };
}

/** ModifiedStatus.String in bundledeployment_types.go. */
function changeOf({ missing, exist, delete: isExtra }: ResourceStatus): string {
  if (missing) return exist ? "owned by another release" : "missing";
  return isExtra ? "extra" : "modified";
}

/** A merge patch replaces a list whole, so a pointer ends at one. */
function pointersIn(patch: string): string[] {
  const below = (node: unknown, pointer: string): string[] =>
    isMap(node) && Object.keys(node).length > 0
      ? Object.entries(node).flatMap(([key, child]) =>
          below(child, `${pointer}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`),
        )
      : [pointer];
  const [fields] = yamlProblemIn(patch).documents ?? [];
  return below(fields, "").filter(Boolean);
}
