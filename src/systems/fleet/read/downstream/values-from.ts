// Reads `helm.valuesFrom` as the agent does.

import { fromBase64 } from "#encoding/digest.ts";
import { unmarshalYaml } from "#encoding/go-yaml/unmarshal.ts";
import { isMap } from "#encoding/json.ts";
import { yamlProblemIn } from "#encoding/yaml.ts";
import { lastWrite } from "#kube/metadata.ts";
import { describeRef, SECRET, type Secret } from "#kube/objects.ts";
import type { Route } from "#store/downstream.ts";
import type { Source } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import type { Options } from "../../api/shapes.ts";
import { valuesReferencesOf } from "../../model/values-sources.ts";
import { CONFIG_MAPS, SECRETS, type ValuesFrom } from "../../sources/downstream.ts";

/** In the order in which they are merged. */
export function readValuesFrom(
  route: Route,
  options: Options,
  releaseNamespace?: string,
): Promise<ValuesFrom[]> {
  return Promise.all(
    valuesReferencesOf(options, releaseNamespace).map(({ key, ...known }) =>
      readSource(route, known.object.kind === SECRET.kind ? SECRETS : CONFIG_MAPS, known, key),
    ),
  );
}

async function readSource(
  route: Route,
  source: Source<Secret>,
  known: ValuesFrom,
  key: string,
): Promise<ValuesFrom> {
  const subject = `${describeRef(known.object)} of its valuesFrom`;
  const found = await route.reader.get(source, known.object);
  if (!found && route.isFile) throw new UserError(`${subject} is not in the file`);
  if (!found) return { ...known, problem: "is gone" };
  const { metadata, data: { [key]: stored } = {} } = found;
  const written = { ...known, version: metadata.resourceVersion, writtenAt: lastWrite(metadata)?.time };
  if (typeof stored !== "string") return { ...written, problem: `has no key ${key}` };
  const contents = parseValues(source === SECRETS ? fromBase64(stored).toString() : stored);
  if (!contents) throw new UserError(`${subject} has YAML that only Go reads`);
  return { ...written, ...contents };
}

/** Undefined where we cannot tell what the agent makes of it. */
function parseValues(text: string): Pick<ValuesFrom, "values" | "problem"> | undefined {
  if (text === "") return { problem: "is empty" };
  // The agent stops at the first separator after the first line, even if only a comment stands before it.
  const [first = ""] = text.replace(/^\uFEFF/, "").split(/(?<=\n)---/, 1);
  // It also ends the last line, which a closing block of text then keeps.
  const read = unmarshalYaml(first.endsWith("\n") ? first : `${first}\n`);
  if (!("value" in read))
    return (read.problem ?? yamlProblemIn(first).problem) ? { problem: "is not valid YAML" } : undefined;
  const values = read.value ?? {};
  return isMap(values) ? { values } : { problem: "is not a YAML map" };
}
