// Who has changed the fields that Fleet reports as modified.

import { resourceOf } from "#kube/objects.ts";
import type { Reader } from "#store/reader.ts";
import { type Source, sourceOf } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import { ownersOf } from "#systems/stringdata/ownership.ts";
import type { DeployedResource, TroubledResource } from "../../api/shapes.ts";

/** It comes from a status that the agent wrote, and goes into a URL. */
const API_VERSION = /^(?:[a-z\d][a-z\d.-]*\/)?v[a-z\d]+$/;
export const AGENT_MANAGER = "fleetagent";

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
  const editors = [...new Set((await Promise.all(reads)).flat())].filter(
    (manager) => manager !== AGENT_MANAGER,
  );
  return editors.length > 0 ? editors : undefined;
}

/** For an object that a deployment's status names. Undefined if the cluster does not serve its kind. */
export async function metadataSourceOf(
  reader: Reader,
  { apiVersion = "", kind = "" }: DeployedResource,
): Promise<Source | undefined> {
  if (!API_VERSION.test(apiVersion)) return undefined;
  const resource = reader.find ? await reader.find(apiVersion, kind) : resourceOf(apiVersion, kind);
  return resource && sourceOf(resource, { metadataOnly: true, slim: ({ metadata }) => ({ metadata }) });
}

async function editorsOf(reader: Reader, edited: TroubledResource): Promise<string[]> {
  const { namespace, name = "", pointers } = edited;
  if (!pointers) return [];
  const source = await metadataSourceOf(reader, edited);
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
