import { basename } from "node:path";
import * as v from "valibot";
import { isMap, type JsonMap } from "#encoding/json.ts";
import { EVENT, type KubeObject, type Resource, SECRET } from "#kube/objects.ts";
import type { Piece } from "./split/piece.ts";
import { isInSupportBundle, withoutRewrites } from "./support-bundle.ts";

const TEXT = v.nullish(v.string());
/** Valibot takes anything of the type `object` for a map, and so would take a very long number for one. */
const MAP = v.custom<JsonMap>(isMap);
const TEXT_MAP = v.nullish(v.pipe(MAP, v.record(v.string(), v.string())));
const OWNER = v.pipe(MAP, v.looseObject({ apiVersion: TEXT, kind: TEXT, name: TEXT, uid: TEXT }));

const OBJECT = v.looseObject({
  apiVersion: v.string(),
  kind: v.string(),
  metadata: v.looseObject({
    name: v.string(),
    namespace: TEXT,
    uid: TEXT,
    generation: v.nullish(v.pipe(v.number(), v.integer())),
    creationTimestamp: TEXT,
    deletionTimestamp: TEXT,
    labels: TEXT_MAP,
    annotations: TEXT_MAP,
    finalizers: v.nullish(v.array(v.string())),
    resourceVersion: v.nullish(v.union([v.string(), v.pipe(v.number(), v.safeInteger())])),
    ownerReferences: v.nullish(v.array(OWNER)),
    managedFields: v.nullish(v.array(MAP)),
  }),
  spec: v.nullish(MAP),
});

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;

/** `fleet dump` writes these kinds without saying what they are, in files named after them. */
const UNTYPED_IN_FLEET_DUMP: Resource[] = [SECRET, EVENT];

/** A sound document that does not even try to be a Kubernetes object, such as a backup's list of filters. */
export class NotAnObjectError extends SyntaxError {}

/** Finds the Kubernetes objects in the documents of one file. Throws a `SyntaxError` on anything else. */
export class ObjectFinder {
  private readonly fileType: JsonMap;
  private readonly isRewritten: boolean;
  /** Items that leave their type to a List whose kind has yet to come. */
  private untyped: unknown[] = [];

  constructor(
    path: string,
    private readonly onObject: (object: KubeObject) => void,
  ) {
    const resource = UNTYPED_IN_FLEET_DUMP.find(({ plural }) => basename(path).startsWith(`${plural}_`));
    this.fileType = { apiVersion: resource?.apiVersion, kind: resource?.kind };
    this.isRewritten = isInSupportBundle(path);
  }

  add({ document, isPartial }: Piece): void {
    if (!isPartial || !isMap(document) || document.kind || !Array.isArray(document.items)) {
      this.flatten(document, this.fileType, this.untyped.splice(0));
      return;
    }
    const isTyped = (item: unknown): boolean => !isMap(item) || "kind" in item || !isMap(item.metadata);
    this.flatten(document.items.filter(isTyped), {});
    for (const item of document.items) if (!isTyped(item)) this.untyped.push(item);
  }

  private flatten(document: unknown, impliedType: JsonMap, earlierItems: unknown[] = []): void {
    if (Array.isArray(document)) for (const item of document) this.flatten(item, impliedType);
    else if (isMap(document) && "items" in document)
      this.flatten([earlierItems, document.items], itemTypeOf(document));
    else if (isMap(document)) {
      const object = { ...impliedType, ...document };
      this.onObject(validated(this.isRewritten ? withoutRewrites(object) : object));
    } else if (document !== null)
      throw new NotAnObjectError("it holds plain text, not the output of kubectl get -o json or -o yaml");
  }
}

/** The API's own lists, such as a SecretList, leave the type out of their items. */
function itemTypeOf({ apiVersion, kind }: JsonMap): JsonMap {
  // kubectl writes `kind` after the items, and YAML that stops early is still valid YAML.
  if (typeof kind !== "string")
    throw new SyntaxError("its list has no kind, so the file is probably cut off");
  if (!kind.endsWith("List")) throw new SyntaxError("its list has a broken kind; is the file cut off?");
  return { apiVersion, kind: kind.slice(0, -4) || undefined };
}

function validated(object: JsonMap): KubeObject {
  const [issue] = v.safeParse(OBJECT, object, { abortEarly: true }).issues ?? [];
  const name =
    isMap(object.metadata) && typeof object.metadata.name === "string" ? ` ${object.metadata.name}` : "";
  const subject = typeof object.kind === "string" ? `${object.kind}${name}` : "a document";
  if (issue && !object.apiVersion && !object.metadata)
    throw new NotAnObjectError(`${subject} has no ${v.getDotPath(issue)}`);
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
