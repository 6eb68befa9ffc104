import type { V1ResourceAttributes } from "@kubernetes/client-node";
import pLimit from "p-limit";
import { describeRight, lacking, mayOwn, type Right } from "#kube/access.ts";
import { CONCURRENCY, type KubeClient } from "#kube/client.ts";
import { hasStatus } from "#kube/errors.ts";
import { type KubeObject, resourceOf } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import { someOf } from "#support/words.ts";
import type { Write } from "./write.ts";
import { Writer } from "./writer.ts";

/** Throws unless the user may send every one of these writes, so that no heal stops halfway. */
export async function requireRights(client: KubeClient, writes: Write[]): Promise<void> {
  const answers = new Map<string, Promise<V1ResourceAttributes[]>>();
  const ask = (right: Right): Promise<V1ResourceAttributes[]> =>
    answers.getOrInsertComputed(JSON.stringify(right), () => lacking(client, [right]));
  // Widest first: for most users one question settles 500 namespaces.
  const denied = async (right: Right): Promise<V1ResourceAttributes[]> =>
    (await ask({ ...right, namespace: undefined, name: undefined })).length > 0 ? ask(right) : [];
  const refusals = await pLimit(CONCURRENCY).map(writes, async (write) => {
    const own = await denied(rightFor(write));
    const ofOwners = own.length > 0 ? [] : (await Promise.all(ownershipRights(write).map(denied))).flat();
    return ofOwners.length > 0 && (await isForbidden(client, write)) ? ofOwners : own;
  });
  const missing = [...new Set(refusals.flat().map(describeRight))];
  if (missing.length > 0) throw new UserError(`nothing was written, because you may not ${someOf(missing)}`);
}

/** What the admission plugin OwnerReferencesPermissionEnforcement also asks of a write that sets an owner. */
function ownershipRights(write: Write): Right[] {
  const written = write.verb === "patch" ? (write.patch as Partial<KubeObject>) : write.object;
  const owners = write.verb === "delete" ? undefined : written.metadata?.ownerReferences;
  const { namespace } = write.object.metadata;
  const ofOwners = (owners ?? [])
    .filter(({ blockOwnerDeletion }) => blockOwnerDeletion)
    .map(({ apiVersion, kind, name }) => ({ ...mayOwn(resourceOf(apiVersion, kind)), namespace, name }));
  return owners && write.verb === "patch"
    ? [{ ...rightFor(write), verbs: ["delete"] }, ...ofOwners]
    : ofOwners;
}

/** Most clusters run without that plugin, and only a dry run tells whether this one does. */
function isForbidden(client: KubeClient, write: Write): Promise<boolean> {
  return new Writer(client, true).send(write).then(
    () => false,
    (error) => hasStatus(error, 403),
  );
}

function rightFor(write: Write): Right {
  const { verb, resource, object } = write;
  const subresource = verb === "patch" ? write.subresource : undefined;
  const name = verb === "create" ? undefined : object.metadata.name;
  return { resource, subresource, namespace: object.metadata.namespace, name, verbs: [verb] };
}
