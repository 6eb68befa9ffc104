// Who has changed the fields that Fleet reports as modified.

import { resourceOf } from "#kube/objects.ts";
import type { Reader } from "#store/reader.ts";
import { sourceOf } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import { ownersOf } from "#systems/stringdata/ownership.ts";
import type { TroubledResource } from "../../api/shapes.ts";

/** It comes from a status that the agent wrote, and goes into a URL. */
const API_VERSION = /^(?:[a-z\d][a-z\d.-]*\/)?v[a-z\d]+$/;
const AGENT = "fleetagent";

/** An object that may not be read, and a field that was removed, name nobody. */
export async function readEditors(
  reader: Reader,
  modified: TroubledResource[] = [],
): Promise<string[] | undefined> {
  const reads = modified.map((one) =>
    editorsOf(reader, one).catch((error) => {
      if (error instanceof UserError) return [];
      throw error;
    }),
  );
  const editors = [...new Set((await Promise.all(reads)).flat())].filter((manager) => manager !== AGENT);
  return editors.length > 0 ? editors : undefined;
}

async function editorsOf(reader: Reader, edited: TroubledResource): Promise<string[]> {
  const { apiVersion = "", kind = "", namespace, name = "", pointers } = edited;
  if (!pointers || !API_VERSION.test(apiVersion)) return [];
  const resource = reader.find ? await reader.find(apiVersion, kind) : resourceOf(apiVersion, kind);
  const source =
    resource && sourceOf(resource, { metadataOnly: true, slim: ({ metadata }) => ({ metadata }) });
  const object = source && (await reader.get(source, { namespace, name }));
  const keysOf = (pointer: string): string[] =>
    pointer
      .split("/")
      .slice(1)
      .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return pointers
    .flatMap((pointer) => (object ? ownersOf(object.metadata, ...keysOf(pointer)) : []))
    .flatMap(({ manager }) => manager ?? []);
}
