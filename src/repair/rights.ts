import type { V1ResourceAttributes } from "@kubernetes/client-node";
import pLimit from "p-limit";
import { describeRight, review } from "#kube/access.ts";
import { CONCURRENCY, type KubeClient } from "#kube/client.ts";
import { hasStatus } from "#kube/errors.ts";
import { groupOf, type KubeObject } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import { someOf } from "#support/words.ts";
import type { Write } from "./write.ts";
import { Writer } from "./writer.ts";

type Ask = (attributes: V1ResourceAttributes) => Promise<boolean>;

/** Throws unless the user may send every one of these writes, so that no heal stops halfway. */
export async function requireRights(client: KubeClient, writes: Write[]): Promise<void> {
  const answers = new Map<string, Promise<boolean>>();
  const ask: Ask = (attributes) =>
    answers.getOrInsertComputed(JSON.stringify(attributes), () => review(client, attributes));
  // Widest first: for most users one question settles 500 namespaces.
  const may: Ask = async (attributes) =>
    (await ask({ ...attributes, namespace: undefined, name: undefined })) || ask(attributes);
  const lacking = async (needed: V1ResourceAttributes[]): Promise<V1ResourceAttributes[]> => {
    const allowed = await Promise.all(needed.map(may));
    return needed.filter((_, index) => !allowed[index]);
  };
  const refusals = await pLimit(CONCURRENCY).map(writes, async (write) => {
    const own = await lacking([attributesOf(write)]);
    const ofOwners = own.length > 0 ? [] : await lacking(ownershipRights(write));
    return ofOwners.length > 0 && (await isForbidden(client, write)) ? ofOwners : own;
  });
  const missing = [...new Set(refusals.flat().map(describeRight))];
  if (missing.length > 0) throw new UserError(`nothing was written, because you may not ${someOf(missing)}`);
}

/** What the admission plugin OwnerReferencesPermissionEnforcement also asks of a write that sets an owner. */
function ownershipRights(write: Write): V1ResourceAttributes[] {
  const written = write.verb === "patch" ? (write.patch as Partial<KubeObject>) : write.object;
  const owners = write.verb === "delete" ? undefined : written.metadata?.ownerReferences;
  const ofOwners = (owners ?? [])
    .filter(({ blockOwnerDeletion }) => blockOwnerDeletion)
    .map(({ apiVersion, kind, name }) => ({
      verb: "update",
      group: groupOf(apiVersion),
      resource: `${kind.toLowerCase()}s`,
      subresource: "finalizers",
      namespace: write.object.metadata.namespace,
      name,
    }));
  return owners && write.verb === "patch"
    ? [{ ...attributesOf(write), verb: "delete" }, ...ofOwners]
    : ofOwners;
}

/** Most clusters run without that plugin, and only a dry run tells whether this one does. */
function isForbidden(client: KubeClient, write: Write): Promise<boolean> {
  return new Writer(client, true).send(write).then(
    () => false,
    (error) => hasStatus(error, 403),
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
