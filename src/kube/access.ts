// Asks the server what the user may do.

import type { V1ResourceAttributes, V1SelfSubjectAccessReview } from "@kubernetes/client-node";
import { distinctBy } from "#support/collections.ts";
import type { KubeClient } from "./client.ts";
import { groupOf, type Resource } from "./objects.ts";

const REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

/** With a `name`, on that object alone. With a `namespace`, only ever needed there. */
export type Right = {
  resource: Resource;
  subresource?: string;
  name?: string;
  namespace?: string;
  verbs: string[];
  /** Only an old release of the system calls for it, so it is neither granted nor demanded by default. */
  isForOldReleases?: boolean;
};

export const mayPatch = (resource: Resource): Right => ({ resource, verbs: ["patch"] });
/** An owner reference with `blockOwnerDeletion` needs this where OwnerReferencesPermissionEnforcement is on. */
export const mayOwn = (resource: Resource): Right => ({
  resource,
  subresource: "finalizers",
  verbs: ["update"],
});

async function review(client: KubeClient, resourceAttributes: V1ResourceAttributes): Promise<boolean> {
  const body = {
    apiVersion: "authorization.k8s.io/v1",
    kind: "SelfSubjectAccessReview",
    spec: { resourceAttributes },
  };
  const answer = await client.ask<V1SelfSubjectAccessReview>({ method: "POST", path: REVIEWS, body });
  return answer.status?.allowed === true;
}

/** What the user lacks of these rights: in one namespace, or with none given, across the cluster. */
export async function lacking(
  client: KubeClient,
  rights: Right[],
  namespace?: string,
): Promise<V1ResourceAttributes[]> {
  const all = rights.flatMap(({ resource: { apiVersion, plural }, verbs, subresource, name, ...own }) =>
    verbs.map((verb) => ({
      verb,
      group: groupOf(apiVersion),
      resource: plural,
      subresource,
      name,
      namespace: own.namespace ?? namespace,
    })),
  );
  const distinct = distinctBy(all, JSON.stringify);
  const allowed = await Promise.all(distinct.map((one) => review(client, one)));
  return distinct.filter((_, index) => !allowed[index]);
}

export async function mayAll(client: KubeClient, rights: Right[], namespace?: string): Promise<boolean> {
  return (await lacking(client, rights, namespace)).length === 0;
}

export function describeRight({ verb, resource, subresource, namespace }: V1ResourceAttributes): string {
  return `${verb} ${[resource, subresource].filter(Boolean).join("/")}${namespace ? ` in ${namespace}` : ""}`;
}
