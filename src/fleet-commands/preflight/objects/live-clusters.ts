// Asks the downstream clusters what they serve, and has them validate a release's objects. Nothing is stored there.

import type { V1APIResourceList } from "@kubernetes/client-node";
import { because, errorNamed, explain } from "#analysis/errors/explain.ts";
import type { KubeClient } from "#kube/client.ts";
import { ApiError, hasStatus } from "#kube/errors.ts";
import { groupOf, parseId, type Resource } from "#kube/objects.ts";
import { collectionPath, objectPath, withParameters } from "#kube/paths.ts";
import type { Downstream } from "#store/downstream.ts";
import type { Gap } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import { UserError } from "#support/errors.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import { checkinIntervalOf } from "#systems/fleet/facts/install.ts";
import { listersOf } from "#systems/fleet/facts/listers.ts";
import { isAgentOffline } from "#systems/fleet/facts/state.ts";
import { downstreamClusterOf } from "#systems/fleet/read/downstream/collect.ts";
import { AGENT_MANAGER } from "#systems/fleet/read/downstream/editors.ts";
import { requireIdentity } from "#systems/fleet/read/downstream/identity.ts";
import { CLUSTERS } from "#systems/fleet/sources/management.ts";
import { releaseNamespaceOf } from "../overlaps.ts";
import type { Fault } from "../problems.ts";
import { releaseIdOf } from "../releases.ts";
import { definedKindsIn, type Identity } from "../resources.ts";
import { isHook } from "./compare.ts";
import { maskContextOf } from "./failure.ts";
import type { Manifest, RenderedRelease } from "./types.ts";

type ServedKind = Resource & { isNamespaced: boolean };
/** `kinds` is keyed by `group/version/Kind`. */
export type Discovery = { kubeVersion: string; kinds: Map<string, ServedKind> };

type DiscoveryList = {
  items?: {
    metadata?: { name?: string };
    versions?: {
      version: string;
      resources?: { resource: string; scope: string; responseKind?: { kind: string } }[];
    }[];
  }[];
};

/** Aggregated discovery gives every kind in one answer. Kubernetes has it from 1.27. */
const AGGREGATED: string = ["v2", "v2beta1"]
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join();

/** The refusals that come from two fields or entries which exclude each other. */
const OF_MERGE =
  /may not specify more than|may not be specified when|Duplicate value|may not have more than one/;

/** One object of a release, where the cluster would have it. */
type Placed = { identity: Identity; manifest: Manifest; resource: Resource };

export class LiveClusters {
  readonly gaps: Gap[] = [];
  private readonly discoveries: Map<string, Promise<Discovery | undefined>> = new Map();

  /** `leaving` are the releases that the commit uninstalls, with their objects. */
  constructor(
    private readonly store: Store,
    private readonly downstream: Downstream,
    private readonly validates: boolean,
    private readonly leaving: Set<string>,
  ) {}

  discover(cluster: string): Promise<Discovery | undefined> {
    return this.discoveries.getOrInsertComputed(cluster, () => this.visit(cluster, discover));
  }

  async check(
    cluster: string,
    release: RenderedRelease,
  ): Promise<{ faults: Fault[]; isValidated: boolean } | undefined> {
    const objects = dueIn(release, await this.discover(cluster));
    return this.visit(cluster, async (client) => {
      const faults = objects.map(
        async (object) =>
          (await this.ownedByAnother(client, object, release)) ??
          (this.validates ? await this.refused(client, object, release) : undefined),
      );
      return {
        faults: (await Promise.all(faults)).filter((one) => one !== undefined),
        isValidated: this.validates,
      };
    });
  }

  /** A cluster that cannot be asked is a gap, and its plan then rests on what is assumed. */
  private async visit<T>(id: string, read: (client: KubeClient) => Promise<T>): Promise<T | undefined> {
    const cluster = this.store.get(CLUSTERS, parseId(id));
    const target = downstreamClusterOf(parseId(id), cluster);
    if (!this.downstream.includes(target)) return undefined;
    try {
      return await this.downstream.visit(target, {
        verify: (route) => requireIdentity(this.store, route, cluster),
        read: async ({ client }) => client && read(client),
      });
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const [what, lastSeen] = [`cluster ${id}`, cluster?.status.agent?.lastSeen];
      // A site that is off must not keep every plan from passing.
      const isOff =
        lastSeen &&
        isAgentOffline({ lastSeen, checkinIntervalMs: checkinIntervalOf(this.store) }, this.downstream.now());
      if (!this.gaps.some((gap) => gap.what === what))
        this.gaps.push({ what, cause: "failed", reason: error.message, essential: !isOff });
      return undefined;
    }
  }

  /** A dry run does not see this. The agent has Helm refuse such an object at an install, and take it at an upgrade. */
  private async ownedByAnother(
    client: KubeClient,
    { identity, manifest, resource }: Placed,
    { installation: { bundle, options }, changes, isUpgrade }: RenderedRelease,
  ): Promise<Fault | undefined> {
    const isNew = !changes || changes.some((one) => one.change === "create" && isSame(one, identity));
    if (!isNew || isHook(manifest) || options.helm?.takeOwnership) return undefined;
    const { annotations = {} } = (await client.get(resource, identity, true))?.metadata ?? {
      annotations: null,
    };
    if (!annotations) return undefined;
    const name = annotations["meta.helm.sh/release-name"];
    const owner = `${annotations["meta.helm.sh/release-namespace"]}/${name}`;
    if (owner === releaseIdOf(bundle.metadata.name, options) || this.leaving.has(owner)) return undefined;
    const outcome = isUpgrade
      ? "The upgrade takes it over, and overwrites it."
      : "Helm will refuse it, unless helm.takeOwnership is set.";
    return {
      code: "not-owned",
      severity: isUpgrade ? "warning" : "error",
      message: `${describeResource(identity)} exists already, and belongs to ${name ? `the release ${owner}` : "no release"}. ${outcome}`,
      evidence: { object: identity, owner: name ? owner : null },
    };
  }

  private async refused(
    client: KubeClient,
    object: Placed,
    release: RenderedRelease,
  ): Promise<Fault | undefined> {
    const error = await this.refusalOf(client, object, release);
    if (!error) return undefined;
    const explanation = explain(error.message, () => maskContextOf(release.installation));
    if (errorNamed(explanation, "forbidden"))
      throw new UserError(`--dry-run=server needs the right to create and patch ${object.resource.plural}`);
    // The agent has the values of valuesFrom too. Helm 3 drops a field that the server does not know.
    const isUnsure =
      release.installation.options.helm?.valuesFrom?.length ||
      (errorNamed(explanation, "unknown-field") &&
        listersOf(this.store).version.does("appliesServerSide") === false);
    return {
      code: errorNamed(explanation, "immutable") ? "immutable-field" : "object-refused",
      severity: isUnsure ? "warning" : "error",
      message: because(`The cluster refuses ${describeResource(object.identity)}`, explanation),
      evidence: { object: object.identity },
      text: explanation.text,
    };
  }

  private async refusalOf(
    client: KubeClient,
    object: Placed,
    release: RenderedRelease,
  ): Promise<ApiError | undefined> {
    // Helm deletes a hook before it creates it again.
    const error = await dryRun(client, object, isHook(object.manifest) ? "create" : "apply");
    if (!error) return undefined;
    const explanation = explain(error.message);
    if (errorNamed(explanation, "namespace-missing") && bringsNamespace(release, object.identity.namespace))
      return dryRun(client, { ...object, identity: { ...object.identity, namespace: "default" } }, "create");
    // An apply keeps the fields of other managers, such as Helm 3, which the agent's upgrade may remove.
    return OF_MERGE.test(error.message) ? dryRun(client, object, "create") : error;
  }
}

const isSame = (a: Identity, b: Identity): boolean => a.kind === b.kind && a.name === b.name;

/** The objects that change. A kind whose CRD the release brings or changes cannot be judged by today's cluster. */
function dueIn({ installation, objects, changes }: RenderedRelease, discovery?: Discovery): Placed[] {
  const defined = definedKindsIn(installation.bundle);
  return [...objects.values()].flatMap(({ identity, manifest }) => {
    const { apiVersion = "", kind } = manifest;
    const served = discovery?.kinds.get(`${apiVersion}/${kind}`);
    const isChanged = changes?.some((change) => isSame(change, identity)) ?? true;
    if (!served || !isChanged || defined.has(`${groupOf(apiVersion)} ${kind}`)) return [];
    const namespace = identity.namespace ?? releaseNamespaceOf(installation.options);
    return {
      manifest,
      resource: served,
      identity: { ...identity, namespace: served.isNamespaced ? namespace : undefined },
    };
  });
}

/** The agent creates the release's own namespace. */
function bringsNamespace({ installation, objects }: RenderedRelease, namespace?: string): boolean {
  return (
    namespace === releaseNamespaceOf(installation.options) ||
    [...objects.values()].some(({ identity }) => identity.kind === "Namespace" && identity.name === namespace)
  );
}

/** Gives the server's refusal, if there is one. The server validates an object before it finds that it exists. */
async function dryRun(
  client: KubeClient,
  { identity, manifest, resource }: Placed,
  verb: "apply" | "create",
): Promise<ApiError | undefined> {
  const body = { ...manifest, metadata: { ...manifest.metadata, namespace: identity.namespace } };
  const parameters = { dryRun: "All", fieldManager: AGENT_MANAGER };
  try {
    await client.ask(
      verb === "apply"
        ? {
            method: "PATCH",
            path: withParameters(objectPath(resource, identity), { ...parameters, force: "true" }),
            contentType: "application/apply-patch+yaml",
            body,
          }
        : {
            method: "POST",
            path: withParameters(collectionPath(resource, identity.namespace), parameters),
            body,
          },
    );
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError) || hasStatus(error, 401, 429, 502, 503, 504)) throw error;
    return hasStatus(error, 409) ? undefined : error;
  }
}

async function discover(client: KubeClient): Promise<Discovery> {
  // Rancher answers a bare /api with a redirect, so the core kinds come from the plain list.
  const [{ gitVersion }, core, { items }] = await Promise.all([
    client.ask<{ gitVersion: string }>({ method: "GET", path: "/version" }),
    client.ask<V1APIResourceList>({ method: "GET", path: "/api/v1" }),
    client.ask<DiscoveryList>({ method: "GET", path: "/apis", accept: `${AGGREGATED},application/json` }),
  ]);
  if (!items) throw new UserError("it has no aggregated discovery, which came with Kubernetes 1.27");
  const ofCore = core.resources
    .filter(({ name }) => !name.includes("/"))
    .map(({ name, kind, namespaced }) => ({
      apiVersion: "v1",
      kind,
      plural: name,
      isNamespaced: namespaced,
    }));
  const ofGroups = items.flatMap(({ metadata, versions = [] }) =>
    versions.flatMap(({ version, resources = [] }) =>
      resources.map(({ resource, scope, responseKind }) => ({
        apiVersion: `${metadata?.name}/${version}`,
        kind: responseKind?.kind ?? "",
        plural: resource,
        isNamespaced: scope === "Namespaced",
      })),
    ),
  );
  const kinds = new Map([...ofCore, ...ofGroups].map((one) => [`${one.apiVersion}/${one.kind}`, one]));
  return { kubeVersion: gitVersion, kinds };
}
