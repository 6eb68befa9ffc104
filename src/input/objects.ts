import { basename } from "node:path";
import * as v from "valibot";
import { isMap, type JsonMap } from "#encoding/json.ts";
import { EVENT, type KubeObject, type Resource, SECRET } from "#kube/objects.ts";

const TEXT = v.nullish(v.string());
const TEXT_MAP = v.nullish(v.record(v.string(), v.string()));
const MAPS = v.nullish(v.array(v.looseObject({})));

const OBJECT = v.looseObject({
  apiVersion: v.string(),
  kind: v.string(),
  metadata: v.looseObject({
    name: v.string(),
    namespace: TEXT,
    uid: TEXT,
    creationTimestamp: TEXT,
    deletionTimestamp: TEXT,
    labels: TEXT_MAP,
    annotations: TEXT_MAP,
    finalizers: v.nullish(v.array(v.string())),
    ownerReferences: MAPS,
    managedFields: MAPS,
  }),
  spec: v.nullish(v.looseObject({})),
});

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;

/** `fleet dump` writes these kinds without saying what they are, in files named after them. */
const UNTYPED_IN_FLEET_DUMP: Resource[] = [SECRET, EVENT];

/** The Kubernetes objects in one document, which may be a List. Throws a `SyntaxError` on anything else. */
export function objectsIn(document: unknown, path: string): KubeObject[] {
  const untyped = UNTYPED_IN_FLEET_DUMP.find(({ plural }) => basename(path).startsWith(`${plural}_`));
  return flatten(document, { apiVersion: untyped?.apiVersion, kind: untyped?.kind });
}

function flatten(document: unknown, impliedType: JsonMap): KubeObject[] {
  if (document === null) return [];
  if (Array.isArray(document)) return document.flatMap((item) => flatten(item, impliedType));
  if (!isMap(document))
    throw new SyntaxError("it holds plain text, not the output of kubectl get -o json or -o yaml");
  if (!("items" in document)) return [validated({ ...impliedType, ...document })];
  // kubectl writes `kind` after the items, and YAML that stops early is still valid YAML.
  if (typeof document.kind !== "string")
    throw new SyntaxError("its list has no kind, so the file is probably cut off");
  if (!document.kind.endsWith("List"))
    throw new SyntaxError("its list has a broken kind; is the file cut off?");
  // The API's own lists, such as a SecretList, leave the type out of their items.
  return flatten(document.items, {
    apiVersion: document.apiVersion,
    kind: document.kind.slice(0, -4) || undefined,
  });
}

function validated(object: JsonMap): KubeObject {
  const [issue] = v.safeParse(OBJECT, object, { abortEarly: true }).issues ?? [];
  const name =
    isMap(object.metadata) && typeof object.metadata.name === "string" ? ` ${object.metadata.name}` : "";
  const subject = typeof object.kind === "string" ? `${object.kind}${name}` : "a document";
  if (issue) {
    const field = v.getDotPath(issue);
    throw new SyntaxError(
      issue.input === undefined ? `${subject} has no ${field}` : `${subject} has a malformed ${field}`,
    );
  }
  const data = object.kind === SECRET.kind && isMap(object.data) ? Object.entries(object.data) : [];
  const [badKey] =
    data.find(([, value]) => value !== null && (typeof value !== "string" || !BASE64.test(value))) ?? [];
  if (badKey) throw new SyntaxError(`${subject} has no base64 in data.${badKey}; was it redacted?`);
  const metadata = Object.entries(object.metadata as JsonMap).filter(([, value]) => value !== null);
  return { ...object, metadata: Object.fromEntries(metadata) } as KubeObject;
}
