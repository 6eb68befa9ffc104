import { isMap } from "#encoding/json.ts";
import type { Query } from "#kube/client.ts";
import { groupOf, idOf, type KubeObject, type Name, type Resource, SECRET } from "#kube/objects.ts";
import { matchesSelector, parseSelector } from "#kube/selector.ts";
import type { Reader } from "./reader.ts";
import type { Source } from "./source.ts";

/** Times that record the past. Others, such as a certificate's expiry, would put "now" in the future. */
const PAST_TIME =
  /^(creationTimestamp|deletionTimestamp|time|lastUpdateTime|lastTransitionTime|renewTime|lastSeen|lastPollingTriggered|finishedAt|lastTimestamp|eventTime|startTime|completionTime)$/;
const WITHOUT_TIMES: Set<string> = new Set(["fieldsV1", "data", "labels", "annotations", "spec"]);

type KindIndex = {
  all: KubeObject[];
  byNamespace: Map<string | undefined, KubeObject[]>;
  byId: Map<string, KubeObject>;
};

/** Answers reads from the objects of `-f`. Of two with one name, the later is the present one. */
export class DumpReader implements Reader {
  private readonly indexes: Map<string, KindIndex> = new Map();

  constructor(private readonly objects: KubeObject[]) {
    for (const [type, all] of Map.groupBy(objects, typeOf)) {
      // `fleet dump --with-secrets-metadata`, or a redaction: that is no evidence of empty Secrets.
      if (type === typeOf(SECRET) && !all.some((secret) => "data" in secret && isMap(secret.data))) continue;
      const byId = new Map(all.map((object) => [idOf(object.metadata), object]));
      this.indexes.set(type, {
        all,
        byId,
        byNamespace: Map.groupBy(all, (object) => object.metadata.namespace),
      });
    }
  }

  /** The time from which ages count: the newest one in the input. */
  newestTime(): number {
    const timeIn = (object: KubeObject & { spec?: { renewTime?: string } }): number =>
      Math.max(newestIn(object), Date.parse(object.spec?.renewTime ?? "") || 0);
    return this.objects.reduce((newest, object) => Math.max(newest, timeIn(object)), 0);
  }

  async serves(resource: Resource): Promise<boolean> {
    return this.indexes.has(typeOf(resource));
  }

  async list<T extends KubeObject>(source: Source<T>, query: Query): Promise<T[]> {
    const index = this.indexes.get(typeOf(source.resource));
    const selector = parseSelector(query.labelSelector ?? "");
    const candidates = query.namespace ? index?.byNamespace.get(query.namespace) : index?.all;
    return (candidates ?? [])
      .filter(
        (object) =>
          matchesFields(query.fieldSelector, object) && matchesSelector(selector, object.metadata.labels),
      )
      .map((object) => source.slim(object));
  }

  async get<T extends KubeObject>(source: Source<T>, name: Name): Promise<T | undefined> {
    const object = this.indexes.get(typeOf(source.resource))?.byId.get(idOf(name));
    return object && source.slim(object);
  }
}

function typeOf({ apiVersion = "", kind }: { apiVersion?: string; kind?: string }): string {
  return `${groupOf(apiVersion)}/${kind}`;
}

function matchesFields(selector: string | undefined, object: KubeObject): boolean {
  return (selector?.split(",") ?? []).every((term) => {
    const [, path = "", operator, expected] = /^(.*?)(!=|==?)(.*)$/.exec(term) ?? [];
    const actual = path
      .split(".")
      .reduce<unknown>((node, key) => (isMap(node) ? node[key] : undefined), object);
    return (String(actual ?? "") === expected) !== (operator === "!=");
  });
}

function newestIn(node: object): number {
  let newest = 0;
  for (const [key, value] of Object.entries(node)) {
    if (typeof value === "string" && PAST_TIME.test(key)) newest = Math.max(newest, Date.parse(value) || 0);
    else if (typeof value === "object" && value && !WITHOUT_TIMES.has(key))
      newest = Math.max(newest, newestIn(value));
  }
  return newest;
}
