import type { KubeClient } from "#kube/client.ts";
import type { Name } from "#kube/objects.ts";
import type { Reader } from "./reader.ts";

/** A cluster that the one being scanned deploys to, with all that could lead there. */
export type DownstreamCluster = Name & {
  displayName?: string;
  /** It is the one being scanned. */
  isLocal: boolean;
  rancherId?: string;
  kubeconfigSecret?: Name;
};

/** One way to a downstream cluster. Nothing is written over it. */
export type Route = {
  /** For people, such as "context edge-1". */
  description: string;
  context?: string;
  isFile: boolean;
  /** The user chose it for this very cluster. */
  isNamed: boolean;
  reader: Reader;
  /** For discovery and dry runs. A file has none. */
  client?: KubeClient;
};

export type Visit<T> = {
  /** Throws a `UserError` unless the route leads to the right cluster. */
  verify(route: Route): Promise<void>;
  read(route: Route): Promise<T>;
};

/** The downstream clusters that the user asked to have read. */
export type Downstream = {
  /** The clusters that were given a route by name. */
  names: string[];
  /** Only the workloads in trouble are read, and no release is compared. */
  skipsReleases?: boolean;
  includes(cluster: DownstreamCluster): boolean;
  /** Reads over the first route that passes. If none does, it throws a `UserError` with the reasons. */
  visit<T>(cluster: DownstreamCluster, visit: Visit<T>): Promise<T>;
  now(): number;
};

/** The words by which a user may name a cluster. */
export function namesOf({ namespace, name, displayName = name }: DownstreamCluster): string[] {
  return [...new Set([`${namespace}/${name}`, name, displayName])];
}
