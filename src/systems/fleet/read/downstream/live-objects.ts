// Looks at a deployment's own objects, on the cluster that runs them. A deployment that is well costs no request.

import { explain } from "#analysis/errors/explain.ts";
import { NetworkError } from "#kube/errors.ts";
import { describeRef, type ObjectRef, refOf, SECRET } from "#kube/objects.ts";
import type { Reader } from "#store/reader.ts";
import type { Source } from "#store/source.ts";
import { distinctBy } from "#support/collections.ts";
import { UserError } from "#support/errors.ts";
import { webhookServiceIn } from "#workloads/cures.ts";
import type { Walk } from "#workloads/types.ts";
import { isWalkable, type WalkOptions, walk, walkBehind } from "#workloads/walk.ts";
import { releaseOf } from "../../api/names.ts";
import type { BundleDeployment, DeployedResource } from "../../api/shapes.ts";
import { CONFIG_MAPS } from "../../sources/downstream.ts";
import { type LiveRead, liveStateOf } from "../../sources/workloads.ts";
import { metadataSourceOf } from "./editors.ts";

/** Fleet lists up to ten objects that are not ready, and the first few show the cause. */
const MOST_WORKLOADS = 3;

export type LookOptions = WalkOptions & { isAgentOffline?: boolean };

/** The agent's status stands still in these states, so it cannot be trusted. */
function isUnwatched({ spec, status }: BundleDeployment, { isAgentOffline }: LookOptions): boolean {
  return Boolean(
    status.resources?.length && (spec.paused || spec.offSchedule || spec.waitingForValues || isAgentOffline),
  );
}

function errorOf({ status }: BundleDeployment): ReturnType<typeof explain> {
  return explain(status.conditions?.find(({ type }) => type === "Deployed" || type === "Installed")?.message);
}

/** The workloads that the agent's error names, as when a hook fails, and those that it calls not ready. */
function suspectsOf(deployment: BundleDeployment): ObjectRef[] {
  const named = (errorOf(deployment).errors ?? [])
    .filter(({ name }) => ["hook-failed", "hook-timeout", "wait-timeout"].includes(name))
    // Helm 3 gives a hook's name and no namespace. A Job of that name is then looked for where the release is.
    .map(({ parts }) => ({
      ...parts,
      kind: parts.kind ?? (parts.job && "Job"),
      name: parts.name ?? parts.job,
    }));
  const { namespace } = named.length > 0 ? releaseOf(deployment) : {};
  return workloadsAmong([
    ...named.map((one) => ({ namespace, ...one })),
    ...(deployment.status.troubled?.nonReady ?? []),
  ]);
}

function workloadsAmong(resources: DeployedResource[]): ObjectRef[] {
  const refs = resources
    .filter(isWalkable)
    .flatMap(({ kind = "", namespace, name }) => (name && namespace ? refOf(kind, { namespace, name }) : []));
  return distinctBy(refs, describeRef);
}

export function needsLook(deployment: BundleDeployment, options: LookOptions): boolean {
  const { metadata, status } = deployment;
  if (metadata.deletionTimestamp) return false;
  const isTroubled = Boolean(status.troubled ?? status.conditions);
  return (
    isUnwatched(deployment, options) ||
    (isTroubled && (suspectsOf(deployment).length > 0 || webhookServiceIn(errorOf(deployment)) !== undefined))
  );
}

export async function readLiveObjects(
  reader: Reader,
  deployment: BundleDeployment,
  options: LookOptions,
): Promise<LiveRead> {
  const { metadata, spec, status } = deployment;
  // Kubernetes removes a finished Job by itself, and `comparePatches` can tell Fleet to overlook a missing object.
  const unwatched = isUnwatched(deployment, options)
    ? (status.resources ?? []).filter(({ kind }) => kind !== "Job")
    : [];
  const suspects = distinctBy(
    [...suspectsOf(deployment).slice(0, MOST_WORKLOADS), ...workloadsAmong(unwatched)],
    describeRef,
  );
  const service = webhookServiceIn(errorOf(deployment));
  const [walks, missing] = await Promise.all([
    Promise.all([
      ...suspects.map((object) => walk(reader, object, options)),
      service && walkBehind(reader, service, options),
    ]),
    spec.options.diff?.comparePatches?.length ? [] : missingAmong(reader, unwatched, options),
  ]);
  return {
    metadata: { namespace: metadata.namespace, name: metadata.name },
    readFor: liveStateOf(deployment),
    workloads: walks.filter((one): one is Walk => one !== undefined),
    missing: missing.length > 0 ? missing : undefined,
  };
}

/** An object that may not be read is not missing. */
async function missingAmong(
  reader: Reader,
  resources: DeployedResource[],
  { isDump }: LookOptions,
): Promise<ObjectRef[]> {
  const reads = resources.map(async (resource): Promise<ObjectRef | []> => {
    const { kind = "", namespace, name = "" } = resource;
    try {
      const source = await metadataSourceOf(reader, resource);
      if (!source || (await reader.get(source, { namespace, name }))) return [];
      return !isDump || (await wouldHold(reader, source, namespace)) ? refOf(kind, { namespace, name }) : [];
    } catch (error) {
      if (error instanceof UserError && !(error instanceof NetworkError)) return [];
      throw error;
    }
  });
  return (await Promise.all(reads)).flat();
}

/**
 * A dump shows that an object is gone only if it has that kind, and all of that namespace. Kubernetes puts one
 * ConfigMap into every namespace, so that one stands for the latter. Dumps often hold only some of the Secrets.
 */
async function wouldHold(
  reader: Reader,
  { resource }: Source,
  namespace: string | undefined,
): Promise<boolean> {
  if (resource.kind === SECRET.kind || !(await reader.serves(resource))) return false;
  return !namespace || (await reader.get(CONFIG_MAPS, { namespace, name: "kube-root-ca.crt" })) !== undefined;
}
