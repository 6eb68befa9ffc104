import type { KubeClient, Query } from "#kube/client.ts";
import { type KubeObject, type Name, type Resource, SECRET } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import type { Source } from "./source.ts";

/** Long enough for the reads of one pass to share one answer. */
const REDISCOVER_MS = 4000;

export type LogRequest = { pod: Name; container: string; isPrevious?: boolean };

/** Where objects come from. A read that fails throws; it never returns less. */
export type Reader = {
  /** Whether this kind is installed in the cluster, or occurs in the dump. */
  serves(resource: Resource): Promise<boolean>;
  /** For a kind whose plural we do not know. A dump needs none. */
  find?(apiVersion: string, kind: string): Promise<Resource | undefined>;
  /** True if the input is a selection of this kind, so that an object which it lacks may still exist. */
  hasOnlySome?(resource: Resource): boolean;
  /** What earlier dumps of a series held, oldest first. */
  history?<T extends KubeObject>(source: Source<T>, query: Query): T[];
  /** May be stale, unless it is asked to be `consistent`. */
  list<T extends KubeObject>(source: Source<T>, query: Query, consistent?: boolean): Promise<T[]>;
  /** Fresh. */
  get<T extends KubeObject>(source: Source<T>, name: Name): Promise<T | undefined>;
  /** The present, by the server's clock or the newest time in a dump. */
  now(): number;
  /** The last lines of a container's log. */
  log(request: LogRequest): Promise<string>;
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
  private readonly served: Set<string> = new Set();
  private readonly discovered: Map<string, { resources: Promise<Resource[]>; at: number }> = new Map();

  constructor(
    private readonly client: KubeClient,
    /** Called for each object read. */
    private readonly onObject: () => void = (): void => {},
    private readonly isAlwaysConsistent: boolean = false,
  ) {}

  // A list would not tell: RBAC refuses a kind that is not installed with 403, not 404.
  async serves({ apiVersion, plural }: Resource): Promise<boolean> {
    if (isBuiltIn(apiVersion)) return true;
    // A kind that was there is taken to stay; one that was not may have been installed since.
    const id = `${apiVersion}/${plural}`;
    if (!this.served.has(id) && (await this.discover(apiVersion)).some((one) => one.plural === plural))
      this.served.add(id);
    return this.served.has(id);
  }

  async list<T extends KubeObject>(
    source: Source<T>,
    query: Query,
    consistent: boolean = this.isAlwaysConsistent,
  ): Promise<T[]> {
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

  now(): number {
    return this.client.transport.serverTime();
  }

  log({ pod, container, isPrevious }: LogRequest): Promise<string> {
    return this.client.log(pod, container, isPrevious);
  }

  async find(apiVersion: string, kind: string): Promise<Resource | undefined> {
    return (await this.discover(apiVersion)).find((one) => one.kind === kind && !one.plural.includes("/"));
  }

  private discover(apiVersion: string): Promise<Resource[]> {
    const at = this.client.transport.clock.now();
    const known = this.discovered.get(apiVersion);
    if (known && at - known.at < REDISCOVER_MS) return known.resources;
    const resources = this.client.discover(apiVersion);
    this.discovered.set(apiVersion, { resources, at });
    return resources;
  }
}

export class SkippedError extends UserError {}

/** Asks for no object of these kinds, and so leaves each one unread. */
export function skipping(reader: Reader, kinds: Resource[] = []): Reader {
  if (kinds.length === 0) return reader;
  const unlessSkipped = async <T>(
    { resource }: Pick<Source, "resource">,
    read: () => Promise<T>,
  ): Promise<T> => {
    if (kinds.includes(resource)) throw new SkippedError();
    return read();
  };
  return {
    history: reader.history?.bind(reader),
    now: () => reader.now(),
    find: reader.find?.bind(reader),
    serves: async (resource) => kinds.includes(resource) || reader.serves(resource),
    list: (source, ...rest) => unlessSkipped(source, () => reader.list(source, ...rest)),
    get: (source, name) => unlessSkipped(source, () => reader.get(source, name)),
    // A log can hold whatever a Secret does.
    log: (request) => unlessSkipped({ resource: SECRET }, () => reader.log(request)),
  };
}

function isBuiltIn(apiVersion: string): boolean {
  return !apiVersion.includes(".") || apiVersion.includes(".k8s.io/");
}

/** Whether any of these kinds is served. With none to look for, there is nothing to install. */
export async function isInstalled(reader: Reader, markers: Resource[]): Promise<boolean> {
  const served = await Promise.all(markers.map((resource) => reader.serves(resource)));
  return markers.length === 0 || served.includes(true);
}
