import { isMap } from "#encoding/json.ts";
import type { Query } from "#kube/client.ts";
import { idOf, type KubeObject, type Name, type Resource, SECRET, typeOf } from "#kube/objects.ts";
import { matchesSelector, parseSelector } from "#kube/selector.ts";
import { UserError } from "#support/errors.ts";
import { matchesFields, slimmed, timesOf } from "./compact.ts";
import { presentIn } from "./dump-time.ts";
import type { LogRequest, Reader } from "./reader.ts";
import { NOT_IN_INPUT, type Source } from "./source.ts";

type KindIndex = {
  all: KubeObject[];
  byNamespace: Map<string | undefined, KubeObject[]>;
  byId: Map<string, KubeObject>;
};

/** A support bundle's log travels among the objects, so that it stays with its own cluster's. */
type Log = KubeObject & { tail?: string };
const LOG_TYPE = { apiVersion: "fleetdoctor/v1", kind: "Log" };

export function logObject({ pod, container }: LogRequest, tail: string): Log {
  return { ...LOG_TYPE, metadata: { namespace: pod.namespace, name: `${pod.name} ${container}` }, tail };
}

/** Answers reads from the objects of `-f`. */
export class DumpReader implements Reader {
  private readonly indexes: Map<string, KindIndex> = new Map();
  private present?: number;

  constructor(
    private readonly objects: KubeObject[],
    private readonly hasOnlySomeSecrets: boolean = false,
    private readonly replaced: KubeObject[] = [],
  ) {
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

  /** The time from which ages count. */
  now(): number {
    this.present ??= presentIn(this.objects.values().map(timesOf));
    return this.present;
  }

  async serves(resource: Resource): Promise<boolean> {
    return this.indexes.has(typeOf(resource));
  }

  hasOnlySome(resource: Resource): boolean {
    return this.hasOnlySomeSecrets && typeOf(resource) === typeOf(SECRET);
  }

  history<T extends KubeObject>(source: Source<T>, { namespace }: Query): T[] {
    return this.replaced
      .filter(
        (one) =>
          typeOf(one) === typeOf(source.resource) && (!namespace || one.metadata.namespace === namespace),
      )
      .map((object) => slimmed(source, object));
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
      .map((object) => slimmed(source, object));
  }

  async log(request: LogRequest): Promise<string> {
    const log: Log | undefined = this.indexes
      .get(typeOf(LOG_TYPE))
      ?.byId.get(idOf(logObject(request, "").metadata));
    if (typeof log?.tail !== "string") throw new UserError(NOT_IN_INPUT);
    return log.tail;
  }

  async get<T extends KubeObject>(source: Source<T>, name: Name): Promise<T | undefined> {
    const object = this.indexes.get(typeOf(source.resource))?.byId.get(idOf(name));
    return object && slimmed(source, object);
  }
}
