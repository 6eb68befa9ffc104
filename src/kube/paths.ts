import { UserError } from "#support/errors.ts";
import type { Name, Resource } from "./objects.ts";

export type Parameters = Record<string, string | undefined>;

export function groupPath(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

export function collectionPath(resource: Resource, namespace?: string): string {
  const scope = namespace ? `/namespaces/${segment(namespace)}` : "";
  return `${groupPath(resource.apiVersion)}${scope}/${resource.plural}`;
}

export function objectPath(resource: Resource, { namespace, name }: Name): string {
  return `${collectionPath(resource, namespace)}/${segment(name)}`;
}

export function withParameters(path: string, parameters: Parameters): string {
  const given = Object.entries(parameters).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length === 0 ? path : `${path}?${new URLSearchParams(given)}`;
}

/** Names come from users and from labels, and must never change which path is asked for. */
export function segment(name: string): string {
  if (/^\.{0,2}$|[/%]/.test(name)) throw new UserError(`"${name}" is not a valid Kubernetes name`);
  return encodeURIComponent(name);
}
