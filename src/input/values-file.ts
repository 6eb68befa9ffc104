// `--values-from`: one set of values for every Secret, or a dump or a backup with a copy of each.

import { type Candidate, VALUES_FILE_KEY, type ValuesProvider } from "#analysis/values-provider.ts";
import { toBase64 } from "#encoding/digest.ts";
import { isMap } from "#encoding/json.ts";
import type { Host } from "#host.ts";
import { idOf, type KubeObject, type Name, SECRET, type Secret } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import { interner } from "#support/intern.ts";
import { type InputFile, peek } from "./archives.ts";
import { readDocuments } from "./documents.ts";
import { describeArgument } from "./files.ts";
import { InputReader } from "./input.ts";

/** A dump of 25,000 deployments is half of this. */
const MAX_FILE_MIB = 1000;
/** Kubernetes stores no larger Secret. */
const MAX_VALUES_MIB = 1;
/** Comments in a values file are generously allowed for. Anything longer can only be a dump. */
const MAX_VALUES_FILE_BYTES: number = 8 * 1024 ** 2;

/** What it offers is used only where it fits the hash. */
export async function valuesFileProvider(argument: string, host: Host): Promise<ValuesProvider> {
  const forAll: Candidate[] = [];
  const bySecret = new Map<string, Candidate[]>();
  const shared = interner<string>(String);
  const offer = ({ kind, metadata, data }: Secret): KubeObject | undefined => {
    if (kind !== SECRET.kind || !data) return undefined;
    for (const key in data) data[key] = shared(data[key] ?? "");
    bySecret.getOrInsertComputed(idOf(metadata), () => []).push({ source: "file", data });
    return undefined;
  };
  const takeValues = async (file: InputFile): Promise<InputFile | undefined> => {
    if (file.isMember || !file.chunks) return file;
    const { head, chunks } = await peek(file.chunks, MAX_VALUES_FILE_BYTES);
    const values = head.length < MAX_VALUES_FILE_BYTES ? await valuesIn(head) : undefined;
    if (values) forAll.push({ source: "file", data: { [VALUES_FILE_KEY]: toBase64(values) } });
    return values ? undefined : { ...file, chunks };
  };
  const reader = new InputReader(host, offer, takeValues);
  await reader.read(argument, MAX_FILE_MIB);
  if (forAll.length === 0 && bySecret.size === 0) {
    const reasons = reader.finish().gaps.map(({ what, reason }) => `; ${what}: ${reason}`);
    throw new UserError(
      `${describeArgument(argument)} holds neither values nor a Secret with data${reasons.join("")}`,
    );
  }
  return (secret: Name): Candidate[] => bySecret.get(idOf(secret)) ?? forAll;
}

/** Gives the values as JSON, or undefined if the text is a dump. */
async function valuesIn(text: Buffer): Promise<string | undefined> {
  const documents: unknown[] = [];
  await readDocuments([text], {
    onPiece: ({ document }) => documents.push(document),
    // In a file of values, `error` is a key, and not a line of kubectl's.
    onNoise: (line) => !line.startsWith("error: "),
  });
  const [values, ...others] = documents;
  if (documents.some(isDump)) return undefined;
  if (!isMap(values) || others.length > 0)
    throw new UserError("it must hold one YAML or JSON map of values, or a dump");
  const json = JSON.stringify(values);
  if (json.length > MAX_VALUES_MIB * 1024 ** 2)
    throw new UserError(`its values are larger than ${MAX_VALUES_MIB} MiB, which no Secret holds`);
  return json;
}

function isDump(document: unknown): boolean {
  if (Array.isArray(document)) return isDump(document[0]);
  return (
    isMap(document) &&
    Boolean(document.apiVersion) &&
    ("items" in document || (Boolean(document.kind) && isMap(document.metadata)))
  );
}
