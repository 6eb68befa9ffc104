import type { KubeClient, Query } from "../kube/client.ts";
import type { KubeObject, Name, Resource } from "../kube/objects.ts";
import type { Source } from "./source.ts";

/** Where objects come from. A read that fails throws; it never returns less. */
export type Reader = {
  /** Whether this kind is installed in the cluster, or occurs in the dump. */
  serves(resource: Resource): Promise<boolean>;
  /** May be stale. */
  list<T extends KubeObject>(source: Source<T>, query: Query): Promise<T[]>;
  /** Fresh. */
  get<T extends KubeObject>(source: Source<T>, name: Name): Promise<T | undefined>;
};

/** The source's own selectors, narrowed further. */
export function queryOf(source: Source, narrowing: Query = {}): Query {
  const both = (a?: string, b?: string): string | undefined => (a && b ? `${a},${b}` : (a ?? b));
  return {
    namespace: source.namespace ?? narrowing.namespace,
    labelSelector: both(source.labelSelector, narrowing.labelSelector),
    fieldSelector: both(source.fieldSelector, narrowing.fieldSelector),
    metadataOnly: source.metadataOnly,
  };
}

export class ClusterReader implements Reader {
  private readonly discovered: Map<string, Promise<string[]>> = new Map();

  constructor(
    private readonly client: KubeClient,
    /** Called for each object read. */
    private readonly onObject: () => void = (): void => {},
  ) {}

  // A list would not tell: RBAC refuses a kind that is not installed with 403, not 404.
  async serves({ apiVersion, plural }: Resource): Promise<boolean> {
    if (!apiVersion.includes(".") || apiVersion.includes(".k8s.io/")) return true;
    const plurals = this.discovered.get(apiVersion) ?? this.client.discover(apiVersion);
    this.discovered.set(apiVersion, plurals);
    return (await plurals).includes(plural);
  }

  async list<T extends KubeObject>(source: Source<T>, query: Query): Promise<T[]> {
    const reduce = (object: KubeObject): T => {
      this.onObject();
      return source.slim(object);
    };
    return (await this.client.list(source.resource, query, { reduce })).items;
  }

  async get<T extends KubeObject>(source: Source<T>, name: Name): Promise<T | undefined> {
    const object = await this.client.get(source.resource, name, source.metadataOnly);
    this.onObject();
    return object && source.slim(object);
  }
}
