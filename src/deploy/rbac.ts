// The rights that the systems need, worked out from what they declare, so that they cannot fall behind.

import type { V1PolicyRule } from "@kubernetes/client-node";
import { IDENTITY_NAMESPACE } from "#kube/identity.ts";
import { EVENT, groupOf, NAMESPACE } from "#kube/objects.ts";
import type { Right } from "#repair/plan.ts";
import type { Source } from "#store/source.ts";
import type { System } from "#systems/system.ts";

export type Role = "read" | "heal" | "downstream";

type NamedRight = Right & { name?: string };

const IDENTITY: NamedRight = { resource: NAMESPACE, name: IDENTITY_NAMESPACE, verbs: ["get"] };

export function policyRules(systems: System[], role: Role, allow: ReadonlySet<string>): V1PolicyRule[] {
  const reads = systems.flatMap(({ analyzer }) => analyzer.sources).map(readRight);
  const writes = [
    ...systems.flatMap((system) => writeRights(system, allow)),
    IDENTITY,
    { resource: EVENT, verbs: ["create"] },
  ];
  const downstream = systems.flatMap(({ analyzer }) => analyzer.downstreamSources ?? []).map(readRight);
  const rights: NamedRight[] = { read: reads, heal: [...reads, ...writes], downstream }[role];
  const byObject = Map.groupBy(rights, ({ resource, subresource, name }) =>
    [resource.apiVersion, resource.plural, subresource, name].join(),
  );
  return [...byObject.values()].map((alike): V1PolicyRule => {
    const [{ resource, subresource, name }] = alike as [NamedRight];
    return {
      apiGroups: [groupOf(resource.apiVersion)],
      resources: [subresource ? `${resource.plural}/${subresource}` : resource.plural],
      resourceNames: name ? [name] : undefined,
      verbs: [...new Set(alike.flatMap(({ verbs }) => verbs))],
    };
  });
}

function readRight(source: Source): NamedRight {
  return {
    resource: source.resource,
    name: onlyNameOf(source),
    verbs: source.byNameOnly ? ["get"] : ["get", "list", ...(source.isUnwatched ? [] : ["watch"])],
  };
}

/** A kind that is only read under one name is only written under it. */
function writeRights({ analyzer, repairer }: System, allow: ReadonlySet<string>): NamedRight[] {
  return (repairer?.actions ?? [])
    .flatMap(({ name, risk, rights }) => (!risk || allow.has(name) ? rights : []))
    .map((right) => {
      const source = analyzer.sources.find(
        ({ resource, essential }) => essential && resource.kind === right.resource.kind,
      );
      return { ...right, name: source && onlyNameOf(source) };
    });
}

function onlyNameOf({ fieldSelector = "" }: Source): string | undefined {
  return /^metadata\.name=([^,]+)$/.exec(fieldSelector)?.[1];
}
