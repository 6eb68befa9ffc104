import { type Candidate, VALUES_FILE_KEY, type ValuesProvider } from "#analysis/values-provider.ts";
import { toBase64 } from "#encoding/digest.ts";
import { isMap } from "#encoding/json.ts";
import { messageOf, UserError } from "#support/errors.ts";
import { parseDocuments } from "./documents.ts";
import { readFile } from "./files.ts";

/** Kubernetes stores no larger Secret, and comments in a values file are generously allowed for. */
const MAX_BYTES: number = 8 * 1024 ** 2;

/** Offers the file of `--values-from` for every Secret; it is used only where it fits the hash. */
export async function valuesFileProvider(path: string): Promise<ValuesProvider> {
  try {
    const bytes = await readFile(path);
    if (bytes.length > MAX_BYTES) throw new UserError("it is larger than 8 MiB, which is the limit");
    const [values, ...others] = parseDocuments(bytes).filter((document) => document !== null);
    if (!isMap(values) || others.length > 0)
      throw new UserError("it must hold one YAML or JSON map of values");
    const offered: Candidate[] = [
      { source: "file", data: { [VALUES_FILE_KEY]: toBase64(JSON.stringify(values)) } },
    ];
    return (): Candidate[] => offered;
  } catch (error) {
    throw new UserError(`cannot read ${path}: ${messageOf(error)}`);
  }
}
