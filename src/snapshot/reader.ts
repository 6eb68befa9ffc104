import type { KubeClient, Query } from "../kube/client.ts";
import type { KubeObject, Name, Resource } from "../kube/objects.ts";
import type { Source } from "./source.ts";

const REDISCOVER_MS = 4000;

/** Where objects come from. A read that fails throws; it never returns less. */
export type Reader = {
  /** Whether this kind is installed in the cluster, or occurs in the dump. */
  serves(resource: Resource): Promise<boolean>;
  /** May be stale, unless it is asked to be `consistent`. */
  list<T extends KubeObject>(source: Source<T>, query: Query, consistent?: boolean): Promise<T[]>;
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
    isBulk: source.isBulk,
  };
}

export class ClusterReader implements Reader {
  private readonly discovered: Map<string, { plurals: Promise<string[]>; at: number }> = new Map();

  constructor(
    private readonly client: KubeClient,
    /** Called for each object read. */
    private readonly onObject: () => void = (): void => {},
  ) {}

  // A list would not tell: RBAC refuses a kind that is not installed with 403, not 404.
  async serves({ apiVersion, plural }: Resource): Promise<boolean> {
    if (!apiVersion.includes(".") || apiVersion.includes(".k8s.io/")) return true;
    const now = this.client.transport.clock.now();
    const known = this.discovered.get(apiVersion);
    if (known && now - known.at < REDISCOVER_MS) return (await known.plurals).includes(plural);
    // A kind that was there is taken to stay; one that was not may have been installed since.
    if (known && (await known.plurals.catch((): string[] => [])).includes(plural)) return true;
    const latest = this.discovered.get(apiVersion);
    const answer =
      latest && latest !== known ? latest : { plurals: this.client.discover(apiVersion), at: now };
    this.discovered.set(apiVersion, answer);
    return (await answer.plurals).includes(plural);
  }

  async list<T extends KubeObject>(source: Source<T>, query: Query, consistent?: boolean): Promise<T[]> {
    const reduce = (object: KubeObject): T => {
      this.onObject();
      return source.slim(object);
    };
    return (await this.client.list(source.resource, query, { reduce, consistent })).items;
  }

  async get<T extends KubeObject>(source: Source<T>, name: Name): Promise<T | undefined> {
    const object = await this.client.get(source.resource, name, source.metadataOnly);
    this.onObject();
    return object && source.slim(object);
  }
}

/** Whether any of these kinds is served. With none to look for, there is nothing to install. */
export async function isInstalled(reader: Reader, markers: Resource[]): Promise<boolean> {
  const served = await Promise.all(markers.map((resource) => reader.serves(resource)));
  return markers.length === 0 || served.includes(true);
}
