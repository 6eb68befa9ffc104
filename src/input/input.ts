import { basename } from "node:path";
import type { Host } from "#host.ts";
import type { KubeObject } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import { parseDocuments } from "./documents.ts";
import { type InputFile, inputFiles } from "./files.ts";
import { objectsIn } from "./objects.ts";
import { isSnapshotFile, type SnapshotFile } from "./snapshot-file.ts";

/** A member with such a name is meant for us: it has a YAML or JSON ending, or comes from `fleet dump`. */
const MEANT_FOR_US = /\.(json|ya?ml)(\.gz)?$|^(?!metrics_)[a-z]+s_[a-z\d-]*_/i;

export type Input = { objects: KubeObject[]; snapshots: SnapshotFile[]; gaps: Gap[] };

/** Everything that the `-f` arguments hold, in their order. */
export async function readInput(paths: string[], host: Host): Promise<Input> {
  const input: Input = { objects: [], snapshots: [], gaps: [] };
  for (const path of paths) {
    let documents = 0;
    for await (const file of inputFiles(path, host)) documents += addFile(input, file);
    if (documents === 0)
      throw new UserError(`${path === "-" ? "standard input" : path} holds no JSON or YAML document`);
  }
  if (input.snapshots.length > 0 && input.objects.length > 0) {
    throw new UserError("a fleetdoctor snapshot cannot be combined with plain dumps; give one or the other");
  }
  return input;
}

/** Returns how many documents the file had. */
function addFile(input: Input, { path, bytes, isMember }: InputFile): number {
  try {
    const documents = parseDocuments(bytes).filter((document) => document !== null);
    const objects = documents.flatMap((document) =>
      isSnapshotFile(document) ? [] : objectsIn(document, path),
    );
    for (const object of objects) input.objects.push(object);
    input.snapshots.push(...documents.filter(isSnapshotFile));
    return documents.length;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    if (!isMember || MEANT_FOR_US.test(basename(path)))
      throw new UserError(`cannot read ${path}: ${error.message}`);
    input.gaps.push({ what: path, cause: "omitted", reason: `skipped: ${error.message}`, essential: false });
    return 0;
  }
}
