import type { RequestOptions } from "node:https";

/** One user's way to one API server: everything that kubeconfig and kubectl's flags decide. */
export type Connection = {
  /** The server's URL with any path prefix, and no trailing slash. */
  server: string;
  /** The kubeconfig context, for showing to the user; absent in a Pod or with flags alone. */
  context?: string;
  /** The context's. It narrows nothing, and only serves as a hint. */
  namespace?: string;
  /** `--request-timeout` in milliseconds; 0 for none. */
  timeoutMs: number;
  /** The end of the whole command. */
  deadline?: AbortSignal;
  /** False with `--disable-compression`, or the kubeconfig's field of that name. */
  compresses: boolean;
  /** Agent, TLS settings and headers for the next request. Renews credentials that have expired. */
  requestOptions(): Promise<RequestOptions>;
  /** Reports a 401 for these options. True if the next `requestOptions` may bring other credentials. */
  refused(options: RequestOptions): boolean;
  /** Closes every socket. */
  close(): void;
};

export function describeServer({ context, server }: Pick<Connection, "context" | "server">): string {
  return context ? `${context} (${server})` : server;
}

/** Where Rancher serves each of its clusters. */
export const RANCHER_PATH = /\/k8s\/clusters\/[^/]+$/;
