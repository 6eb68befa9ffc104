import type { V1APIResourceList, V1Status } from "@kubernetes/client-node";
import pLimit, { type LimitFunction } from "p-limit";
import { JsonSplitter } from "#encoding/json-splitter.ts";
import { SECOND } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { ApiError, asksToRetry, hasStatus, ignoring, isTransient } from "./errors.ts";
import { type KubeObject, type Name, POD, type Resource } from "./objects.ts";
import { collectionPath, groupPath, objectPath, type Parameters, withParameters } from "./paths.ts";
import type { Request, Transport } from "./transport.ts";

/** More requests at once gain nothing against one API server, and cost it more. */
export const CONCURRENCY = 8;
const READ_RETRY_DELAYS_MS: number[] = [100, 500];
const PAGE_SIZE = "500";
export const LOG_LINES = 50;
export const LOG_BYTES: number = 256 * 1024;
const LOG_TIMEOUT_MS: number = 5 * SECOND;
const METADATA_LIST: string = metadataType("PartialObjectMetadataList");

export type Query = {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** Leaves out everything but `metadata`, on the server. */
  metadataOnly?: boolean;
  /** For tens of thousands of objects: parses faster, and may round integers above 2^53. */
  isBulk?: boolean;
};

export type ListOptions<T> = {
  /** Reduces each object as it arrives. */
  reduce(object: KubeObject): T;
  /** Reads from storage instead of the watch cache, which is four times faster but may be stale. */
  consistent?: boolean;
  signal?: AbortSignal;
};

export type List<T> = { items: T[]; resourceVersion: string };
export type WatchEvent = { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: KubeObject };
export type WatchOptions = { resourceVersion: string; timeoutSeconds: number; signal: AbortSignal };

type Page<T> = List<T> & { next?: string };

/** Reads and writes of Kubernetes objects. At most `CONCURRENCY` reads run at once, watches apart. */
export class KubeClient {
  private readonly limit: LimitFunction = pLimit(CONCURRENCY);

  constructor(readonly transport: Transport) {}

  /** Fails unless a Kubernetes API answers, so that a proxy's 404 never reads as "not installed". */
  async ping(timeoutMs?: number): Promise<void> {
    const { server } = this.transport.connection;
    // Rancher answers a bare /api with a redirect that loses the cluster's prefix.
    const answer = await this.ask<{ kind?: string } | null>({
      method: "GET",
      path: "/api/",
      timeoutMs,
    }).catch((error) => {
      if (hasStatus(error, 403)) throw new UserError(`${server} refused the credentials: ${error.message}`);
      if (!hasStatus(error, 404)) throw error;
    });
    if (answer?.kind !== "APIVersions") throw new UserError(`${server} does not serve the Kubernetes API`);
  }

  /** The plural names served under a group version; none if it is not installed. */
  async discover(apiVersion: string): Promise<Resource[]> {
    const path = groupPath(apiVersion);
    const list = await this.ask<V1APIResourceList>({ method: "GET", path }).catch(ignoring(404));
    return list === undefined
      ? []
      : list.resources.map(({ name, kind }) => ({ apiVersion, kind, plural: name }));
  }

  /** A fresh read. Undefined only when the server says that this very object does not exist. */
  async get(resource: Resource, name: Name, metadataOnly?: boolean): Promise<KubeObject | undefined> {
    const accept = metadataOnly ? metadataType("PartialObjectMetadata") : undefined;
    const request: Request = { method: "GET", path: objectPath(resource, name), accept };
    try {
      return await this.retrying(() => this.object(request));
    } catch (error) {
      if (hasStatus(error, 404) && error.objectName) return undefined;
      throw error;
    }
  }

  /** The tail of a container's log. The API server fetches it from the node, which may well not answer. */
  async log(pod: Name, container: string, isPrevious?: boolean): Promise<string> {
    const path = withParameters(`${objectPath(POD, pod)}/log`, {
      container,
      previous: isPrevious ? "true" : undefined,
      tailLines: `${LOG_LINES}`,
      limitBytes: `${LOG_BYTES}`,
    });
    const request: Request = { method: "GET", path, accept: "*/*", timeoutMs: LOG_TIMEOUT_MS };
    return Buffer.concat(await this.limit(() => Array.fromAsync(this.transport.stream(request)))).toString();
  }

  /** Every matching object, or an error: never part of a list. */
  list<T>(resource: Resource, query: Query, options: ListOptions<T>): Promise<List<T>> {
    const accept = query.metadataOnly ? METADATA_LIST : undefined;
    const readPage = (parameters: Parameters): Promise<Page<T>> => {
      const path = queryPath(resource, query, parameters);
      return this.page({ method: "GET", path, accept, signal: options.signal }, options.reduce, query.isBulk);
    };
    const readAll = async (first: Parameters): Promise<List<T>> => {
      let page = await readPage(first);
      const { items } = page;
      while (page.next) {
        page = await readPage({ limit: PAGE_SIZE, continue: page.next });
        items.push(...page.items);
      }
      return { items, resourceVersion: page.resourceVersion };
    };
    return this.retrying(() =>
      // The watch cache ignores `limit`, and a server that has none would page without it.
      readAll(options.consistent ? { limit: PAGE_SIZE } : { resourceVersion: "0" }).catch((error) => {
        if (!hasStatus(error, 410)) throw error;
        // The continue token has expired. As client-go's pager does, list again in one piece.
        return readAll({});
      }),
    );
  }

  /** The version that storage has reached, or else the watch cache, for at most one object's metadata. */
  async currentVersion(
    resource: Resource,
    { namespace, fieldSelector }: Query,
    { consistent, signal }: Omit<ListOptions<never>, "reduce">,
  ): Promise<string> {
    // A role may allow one name alone. The cache ignores `limit`, so there a name keeps the answer short.
    const named =
      /^metadata\.name=[^,]+/.exec(fieldSelector ?? "")?.[0] ??
      (consistent ? undefined : "metadata.name=none");
    const path = queryPath(
      resource,
      { namespace, fieldSelector: named },
      consistent ? { limit: "1" } : { resourceVersion: "0" },
    );
    return (await this.page({ method: "GET", path, accept: METADATA_LIST, signal }, String)).resourceVersion;
  }

  /**
   * Whether etcd has reached this version. The API server can answer any other list from its watch cache, but it
   * hands a list of one name at an exact version on to etcd: ShouldDelegateExactRV in its storage/cacher.
   */
  async isStored(resource: Resource, version: string, one: Name, signal: AbortSignal): Promise<boolean> {
    const path = queryPath(
      resource,
      { namespace: one.namespace, fieldSelector: `metadata.name=${one.name}` },
      { resourceVersion: version, resourceVersionMatch: "Exact" },
    );
    try {
      await this.page({ method: "GET", path, accept: METADATA_LIST, signal }, String);
      return true;
    } catch (error) {
      // etcd has compacted a version that it has long passed.
      if (hasStatus(error, 410)) return true;
      if (hasStatus(error, 500, 504) && /Too large resource version|future revision/.test(error.message))
        return false;
      throw error;
    }
  }

  /** Yields events until the server closes the watch. An error event, such as 410, is thrown. */
  async *watch(resource: Resource, query: Query, options: WatchOptions): AsyncGenerator<WatchEvent> {
    const { resourceVersion, timeoutSeconds, signal } = options;
    const parameters = { watch: "true", allowWatchBookmarks: "true", timeoutSeconds: `${timeoutSeconds}` };
    const path = queryPath(resource, query, { ...parameters, resourceVersion });
    const accept = query.metadataOnly ? metadataType("PartialObjectMetadata") : undefined;
    const events: (WatchEvent | { type: "ERROR"; object: V1Status })[] = [];
    const splitter = new JsonSplitter(0, (event) => events.push(event as WatchEvent));
    for await (const chunk of this.transport.stream({
      method: "GET",
      path,
      accept,
      signal,
      longRunning: true,
    })) {
      splitter.push(chunk);
      for (const event of events.splice(0)) {
        if (event.type === "ERROR") throw watchError(event.object);
        yield event;
      }
    }
    if (splitter.end() !== "") throw this.transport.malformed();
  }

  /**
   * Sent once: after a failure, only a fresh read can tell whether it took effect. It does not queue
   * behind reads, so that a repair's second write follows its first at once. Callers bound their own.
   */
  write<T = KubeObject>(request: Request): Promise<T> {
    return this.transport.json<T>(request);
  }

  /** A request that changes nothing, and so may be repeated. */
  ask<T>(request: Request): Promise<T> {
    return this.retrying(() => this.transport.json<T>(request));
  }

  private async object(request: Request): Promise<KubeObject> {
    let object: KubeObject | undefined;
    await this.split(request, 0, (item) => {
      object = item;
    });
    if (!object?.metadata) throw this.transport.malformed();
    return object;
  }

  private async page<T>(
    request: Request,
    reduce: (object: KubeObject) => T,
    isBulk?: boolean,
  ): Promise<Page<T>> {
    const items: T[] = [];
    const { metadata } = await this.split(request, 2, (item) => items.push(reduce(item)), isBulk);
    if (metadata?.resourceVersion === undefined) throw this.transport.malformed();
    return { items, resourceVersion: metadata.resourceVersion, next: metadata.continue };
  }

  /** Hands each object at `depth` to `onItem`, and returns what surrounds them. */
  private async split(
    request: Request,
    depth: number,
    onItem: (item: KubeObject) => void,
    isBulk?: boolean,
  ): Promise<{ metadata?: { resourceVersion?: string; continue?: string } }> {
    const splitter = new JsonSplitter(depth, (item) => onItem(item as KubeObject), isBulk);
    try {
      await this.transport.receive(request, (piece) => splitter.push(piece));
      return JSON.parse(splitter.end() || "{}") ?? {};
    } catch (error) {
      throw error instanceof SyntaxError ? this.transport.malformed() : error;
    }
  }

  private async retrying<T>(attempt: () => Promise<T>): Promise<T> {
    for (const delayMs of READ_RETRY_DELAYS_MS) {
      try {
        return await this.limit(attempt);
      } catch (error) {
        // The transport has already waited out ten of those that ask for it.
        if (!isTransient(error) || asksToRetry(error)) throw error;
        await this.transport.clock.sleep(delayMs);
      }
    }
    return this.limit(attempt);
  }
}

function queryPath(resource: Resource, query: Query, parameters: Parameters): string {
  const { namespace, labelSelector, fieldSelector } = query;
  return withParameters(collectionPath(resource, namespace), { labelSelector, fieldSelector, ...parameters });
}

function metadataType(kind: string): string {
  return `application/json;as=${kind};g=meta.k8s.io;v=v1`;
}

function watchError({ code = 500, message = "the watch failed", details }: V1Status): ApiError {
  const seconds = details?.retryAfterSeconds;
  return new ApiError(code, message, seconds === undefined ? undefined : seconds * SECOND);
}
