import { isUtf8 } from "node:buffer";
import { JsonSplitter } from "#encoding/json-splitter.ts";
import { parseYamlDocuments } from "#encoding/yaml.ts";

const STARTS_AS_JSON = /^\uFEFF?\s*(\{\s*["}]|\[\s*[{\]])/;
/** What `cat` leaves between JSON files, and the separator that people put there out of YAML habit. */
const BETWEEN_DOCUMENTS = /^(\s|\uFEFF|---)*$/;

/** The documents of a JSON or YAML file. Throws a `SyntaxError` that names the cause and quotes nothing. */
export function parseDocuments(bytes: Buffer): unknown[] {
  if (!isUtf8(bytes)) {
    throw new SyntaxError(
      "it is not UTF-8 text; if PowerShell's > saved it as UTF-16, use Out-File -Encoding utf8",
    );
  }
  if (!STARTS_AS_JSON.test(bytes.toString("utf8", 0, 1024)))
    return parseYamlDocuments(new TextDecoder().decode(bytes));
  const documents: unknown[] = [];
  const splitter = new JsonSplitter(0, (document) => documents.push(document));
  splitter.push(bytes);
  if (!BETWEEN_DOCUMENTS.test(splitter.end()))
    throw new SyntaxError("it has other text before or after its JSON");
  return documents;
}
