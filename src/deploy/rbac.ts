// The rights that the systems need, worked out from what they declare, so that they cannot fall behind.
import type { V1PolicyRule } from "@kubernetes/client-node";
import type { System } from "#analysis/analyzer.ts";
import { IDENTITY_NAMESPACE } from "#kube/identity.ts";
import { EVENT, groupOf, NAMESPACE, type Resource } from "#kube/objects.ts";
import type { Source } from "#store/source.ts";

export type Role = "read" | "heal";

type Right = { resource: Resource; subresource?: string; name?: string; verbs: string[] };

export function policyRules(systems: System[], role: Role, allow: ReadonlySet<string>): V1PolicyRule[] {
  const reads = systems.flatMap(({ sources }) => sources).map(readRight);
  const writes = [
    ...systems.flatMap((system) => writeRights(system, allow)),
    { resource: NAMESPACE, name: IDENTITY_NAMESPACE, verbs: ["get"] },
    { resource: EVENT, verbs: ["create"] },
  ];
  const rights: Right[] = role === "heal" ? [...reads, ...writes] : reads;
  const byObject = Map.groupBy(rights, ({ resource, subresource, name }) =>
    [resource.apiVersion, resource.plural, subresource, name].join(),
  );
  return [...byObject.values()].map((alike): V1PolicyRule => {
    const [{ resource, subresource, name }] = alike as [Right];
    return {
      apiGroups: [groupOf(resource.apiVersion)],
      resources: [subresource ? `${resource.plural}/${subresource}` : resource.plural],
      resourceNames: name ? [name] : undefined,
      verbs: [...new Set(alike.flatMap(({ verbs }) => verbs))],
    };
  });
}

function readRight(source: Source): Right {
  return {
    resource: source.resource,
    name: onlyNameOf(source),
    verbs: source.byNameOnly ? ["get"] : ["get", "list", "watch"],
  };
}

/** A kind that is only read under one name is only written under it. */
function writeRights({ actions, sources }: System, allow: ReadonlySet<string>): Right[] {
  return actions
    .flatMap(({ name, risk, rights }) => (!risk || allow.has(name) ? rights : []))
    .map((right) => {
      const source = sources.find(
        ({ resource, essential }) => essential && resource.kind === right.resource.kind,
      );
      return { ...right, name: source && onlyNameOf(source) };
    });
}

function onlyNameOf({ fieldSelector = "" }: Source): string | undefined {
  return /^metadata\.name=([^,]+)$/.exec(fieldSelector)?.[1];
}
