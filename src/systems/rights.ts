// The rights that a system needs, worked out from what it declares, so that they cannot fall behind.

import type { Right } from "#kube/access.ts";
import { JOURNAL_RIGHT } from "#repair/journal/secrets.ts";
import type { Source } from "#store/source.ts";
import type { System } from "./system.ts";

export function isWatched({ byNameOnly, isUnwatched }: Source): boolean {
  return !byNameOnly && !isUnwatched;
}

export function readRight(source: Source): Right {
  const { resource, subresource, namespace, byNameOnly } = source;
  const verbs = byNameOnly ? ["get"] : ["get", "list", ...(isWatched(source) ? ["watch"] : [])];
  return { resource, subresource, namespace, name: onlyNameOf(source), verbs };
}

/** A kind that is only read under one name is only written under it. */
export function writeRights(
  { loader, repairer }: System,
  allow: ReadonlySet<string>,
  onlyReversible?: boolean,
): Right[] {
  return (repairer?.actions ?? [])
    .filter(({ isReversible }) => isReversible || !onlyReversible)
    .flatMap(({ name, risk, rights }) => (!risk || allow.has(name) ? rights : []))
    .map((right) => {
      const source = loader.sources.find(
        ({ resource, essential }) => essential && resource.kind === right.resource.kind,
      );
      return { ...right, namespace: source?.namespace, name: source && onlyNameOf(source) };
    });
}

/** A journal Secret stands beside each object whose repair can be undone. */
export function journalRights(system: System, allow: ReadonlySet<string>): Right[] {
  const namespaces = new Set(writeRights(system, allow, true).map(({ namespace }) => namespace));
  return Array.from(namespaces, (namespace) => ({ ...JOURNAL_RIGHT, namespace }));
}

function onlyNameOf({ fieldSelector = "" }: Source): string | undefined {
  return /^metadata\.name=([^,]+)$/.exec(fieldSelector)?.[1];
}
