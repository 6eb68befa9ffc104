import type { V1PolicyRule } from "@kubernetes/client-node";
import type { Right } from "#kube/access.ts";
import { IDENTITY_NAMESPACE } from "#kube/identity.ts";
import { EVENT, groupOf, NAMESPACE, SECRET } from "#kube/objects.ts";
import { groupsOf } from "#support/collections.ts";
import { CONTROLLER_NAME } from "#systems/fleet/api/names.ts";
import { CONFIG, CONTROLLER, LEASES } from "#systems/fleet/sources/management.ts";
import { journalRights, readRight, writeRights } from "#systems/rights.ts";
import type { System } from "#systems/system.ts";

export type Role = "read" | "heal" | "downstream";
export type Grant = { systems: System[]; role: Role; allow: ReadonlySet<string>; skipsSecrets?: boolean };

const IDENTITY: Right = { resource: NAMESPACE, name: IDENTITY_NAMESPACE, verbs: ["get"] };

export function policyRules({ systems, role, allow, skipsSecrets }: Grant): V1PolicyRule[] {
  const reads = systems.flatMap(({ analyzer }) => analyzer.sources).map(readRight);
  const writes = [
    ...systems.flatMap((system) => writeRights(system, allow)),
    IDENTITY,
    { resource: EVENT, verbs: ["create"] },
  ];
  const downstream = systems.flatMap(({ analyzer }) => analyzer.downstreamSources ?? []).map(readRight);
  const rights: Right[] = { read: reads, heal: [...reads, ...writes], downstream }[role];
  return rulesOf(rights.filter(({ resource }) => !skipsSecrets || resource !== SECRET));
}

/** By namespace, where a system that writes no Secret itself needs them for the journal. */
export function journalRules({ systems, role, allow }: Grant): Map<string, V1PolicyRule[]> {
  const rights = role === "heal" ? systems.flatMap((system) => journalRights(system, allow)) : [];
  if (rights.some(({ namespace }) => !namespace)) return new Map();
  return new Map(rights.map((right) => [right.namespace ?? "", rulesOf([right])]));
}

/** For the namespace of Fleet's controller, whose Secrets a workspace's watcher must not be given. */
export const CONTROLLER_RULES: V1PolicyRule[] = rulesOf([
  readRight(LEASES),
  ...[CONTROLLER, CONFIG].map(({ resource }) => ({ resource, name: CONTROLLER_NAME, verbs: ["get"] })),
]);

function rulesOf(rights: Right[]): V1PolicyRule[] {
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
