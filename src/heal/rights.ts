import type { V1ResourceAttributes, V1SelfSubjectAccessReview } from "@kubernetes/client-node";
import type { Write } from "../doctor/repair.ts";
import type { KubeClient } from "../kube/client.ts";
import { groupOf } from "../kube/objects.ts";
import { UserError } from "../support/errors.ts";

const REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const SHOWN = 3;

/** Throws unless the user may send every one of these writes, so that no heal stops halfway. */
export async function requireRights(client: KubeClient, writes: Write[]): Promise<void> {
  const answers = new Map<string, Promise<boolean>>();
  const may = (attributes: V1ResourceAttributes): Promise<boolean> => {
    const question = JSON.stringify(attributes);
    const answer = answers.get(question) ?? review(client, attributes);
    answers.set(question, answer);
    return answer;
  };
  const refusals = await Promise.all(
    writes.map(async (write) => {
      const { namespace, name, ...anywhere } = attributesOf(write);
      // Widest first: for most users one question settles 500 namespaces.
      if ((await may(anywhere)) || (await may({ ...anywhere, namespace, name }))) return [];
      const resource = [anywhere.resource, anywhere.subresource].filter(Boolean).join("/");
      return `${anywhere.verb} ${resource}${namespace ? ` in ${namespace}` : ""}`;
    }),
  );
  const missing = [...new Set(refusals.flat())];
  if (missing.length === 0) return;
  const more = missing.length > SHOWN ? `, and ${missing.length - SHOWN} more` : "";
  throw new UserError(
    `nothing was written, because you may not ${missing.slice(0, SHOWN).join(", ")}${more}`,
  );
}

function attributesOf(write: Write): V1ResourceAttributes {
  const { namespace, name } = write.object.metadata;
  return {
    verb: write.verb,
    group: groupOf(write.resource.apiVersion),
    resource: write.resource.plural,
    subresource: write.verb === "patch" ? write.subresource : undefined,
    namespace,
    name: write.verb === "create" ? undefined : name,
  };
}

async function review(client: KubeClient, resourceAttributes: V1ResourceAttributes): Promise<boolean> {
  const body = {
    apiVersion: "authorization.k8s.io/v1",
    kind: "SelfSubjectAccessReview",
    spec: { resourceAttributes },
  };
  const answer = await client.ask<V1SelfSubjectAccessReview>({ method: "POST", path: REVIEWS, body });
  return answer.status?.allowed === true;
}
