import type { V1PolicyRule } from "@kubernetes/client-node";
import type { Right } from "#kube/access.ts";
import { IDENTITY_NAMESPACE } from "#kube/identity.ts";
import type { Resource } from "#kube/objects.ts";
import { EVENT, groupOf, NAMESPACE, SECRET } from "#kube/objects.ts";
import { groupsOf } from "#support/collections.ts";
import { journalRights, readRight, writeRights } from "#systems/rights.ts";
import type { System } from "#systems/system.ts";

export type Role = "read" | "heal" | "downstream";
export type Grant = {
  systems: System[];
  role: Role;
  allow: ReadonlySet<string>;
  skippedKinds: Resource[];
  /** Also grants the rights that only old releases of these systems need. */
  coversOldReleases?: boolean;
  /** How the watcher reaches downstream clusters, of which the management cluster can be one. */
  downstream?: string;
};

const IDENTITY: Right = { resource: NAMESPACE, name: IDENTITY_NAMESPACE, verbs: ["get"] };

export function policyRules({
  systems,
  role,
  allow,
  skippedKinds,
  coversOldReleases,
  downstream: mode,
}: Grant): V1PolicyRule[] {
  const downstream = systems.flatMap(({ loader }) => loader.downstreamSources ?? []).map(readRight);
  const reads = [
    ...systems.flatMap(({ loader }) => loader.sources).map(readRight),
    ...(mode ? downstream : []),
  ];
  const writes = [
    ...systems
      .flatMap((system) => writeRights(system, allow))
      .filter(({ isForOldReleases }) => coversOldReleases || !isForOldReleases),
    IDENTITY,
    { resource: EVENT, verbs: ["create"] },
  ];
  const rights: Right[] = { read: reads, heal: [...reads, ...writes], downstream }[role];
  // A log can hold whatever a Secret does.
  const isSkipped = ({ resource, subresource }: Right): boolean =>
    skippedKinds.includes(subresource === "log" ? SECRET : resource);
  return rulesOf(rights.filter((right) => !isSkipped(right)));
}

/** By namespace, where a system that writes no Secret itself needs them for the journal. */
export function journalRules({ systems, role, allow }: Grant): Map<string, V1PolicyRule[]> {
  const rights = role === "heal" ? systems.flatMap((system) => journalRights(system, allow)) : [];
  if (rights.some(({ namespace }) => !namespace)) return new Map();
  return new Map(rights.map((right) => [right.namespace ?? "", rulesOf([right])]));
}

export function rulesOf(rights: Right[]): V1PolicyRule[] {
  const byObject = groupsOf(rights, ({ resource, subresource, name }) => [resource, subresource, name]);
  return byObject.map((alike): V1PolicyRule => {
    const [{ resource, subresource, name }] = alike;
    return {
      apiGroups: [groupOf(resource.apiVersion)],
      resources: [subresource ? `${resource.plural}/${subresource}` : resource.plural],
      resourceNames: name ? [name] : undefined,
      verbs: [...new Set(alike.flatMap(({ verbs }) => verbs))],
    };
  });
}
