import { isMap } from "#encoding/json.ts";
import type { Query } from "#kube/client.ts";
import { idOf, type KubeObject, type Name, type Resource, SECRET, typeOf } from "#kube/objects.ts";
import { matchesSelector, parseSelector } from "#kube/selector.ts";
import { matchesFields, slimmed, timesOf } from "./compact.ts";
import { presentIn } from "./dump-time.ts";
import type { Reader } from "./reader.ts";
import type { Source } from "./source.ts";

type KindIndex = {
  all: KubeObject[];
  byNamespace: Map<string | undefined, KubeObject[]>;
  byId: Map<string, KubeObject>;
};

/** Answers reads from the objects of `-f`. */
export class DumpReader implements Reader {
  private readonly indexes: Map<string, KindIndex> = new Map();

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
  newestTime(): number {
    return presentIn(this.objects.values().map(timesOf));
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

  async get<T extends KubeObject>(source: Source<T>, name: Name): Promise<T | undefined> {
    const object = this.indexes.get(typeOf(source.resource))?.byId.get(idOf(name));
    return object && slimmed(source, object);
  }
}
