// What each target cluster serves, and whether it would take a release's objects. Without `--downstream`, all that is
// known of a cluster is what its agent has installed.

import { groupOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { groupsOf } from "#support/collections.ts";
import { someOf } from "#support/words.ts";
import { textOf } from "#systems/fleet/api/files.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import type { Bundle, DeployedResource } from "#systems/fleet/api/shapes.ts";
import { BUNDLE_DEPLOYMENTS } from "#systems/fleet/sources/management.ts";
import { crdFilesOf } from "../charts.ts";
import { CLUSTER_WIDE } from "../overlaps.ts";
import { cannotTell, type Fault } from "../problems.ts";
import { clusterOf } from "../releases.ts";
import { definedKindsIn } from "../resources.ts";
import { isBuiltIn } from "./capabilities.ts";
import { isHook } from "./compare.ts";
import type { Discovery, LiveClusters } from "./live-clusters.ts";
import type { Capabilities, Manifest, RenderedRelease } from "./types.ts";

export type Checked = { clusters: string[]; faults: Fault[]; doubts: string[]; isValidated?: boolean };

const apiOf = ({ apiVersion, kind }: DeployedResource): string => `${apiVersion}/${kind}`;

export class TargetClusters {
  private readonly installed: Map<string, DeployedResource[]> = new Map();

  /** `arriving` are the commit's Bundles, which may bring CRDs. */
  constructor(
    store: Store,
    private readonly arriving: Bundle[],
    private readonly live?: LiveClusters,
  ) {
    for (const [cluster, deployments] of Map.groupBy(store.list(BUNDLE_DEPLOYMENTS), clusterOf)) {
      const resources = deployments.flatMap(({ status }) => status.resources ?? []);
      const telling = resources.filter(
        ({ apiVersion = "", kind }) => !isServedEverywhere(apiVersion) || kind === CRD,
      );
      this.installed.set(cluster, telling);
    }
  }

  async capabilitiesOf(cluster: string): Promise<Capabilities> {
    const discovery = await this.live?.discover(cluster);
    const served = discovery ? [...discovery.kinds.values()] : (this.installed.get(cluster) ?? []);
    const apis = new Set(served.flatMap((one) => [one.apiVersion ?? "", apiOf(one)]));
    return {
      kubeVersion: discovery?.kubeVersion,
      apis: [...apis].sort(),
      isComplete: discovery !== undefined,
    };
  }

  /** Gives one result for the clusters that come out alike. One cluster of each such group is asked to validate. */
  async check(clusters: string[], release: RenderedRelease): Promise<Checked[]> {
    const manifests = [
      ...[...release.objects.values()].map(({ manifest }) => manifest),
      ...typesInCrds(release),
    ];
    const results = await Promise.all(
      clusters.map(async (cluster) => {
        const discovery = await this.live?.discover(cluster);
        const faults = [
          ...clusterScoped(release, discovery),
          ...this.unserved(manifests, release, discovery),
        ];
        const doubts = discovery ? [] : this.unknownKinds(cluster, manifests);
        return { cluster, faults, doubts, isReached: discovery !== undefined };
      }),
    );
    const groups = groupsOf(results, ({ cluster: _, ...result }) => result).map(
      async (alike): Promise<Checked> => {
        const [{ cluster, faults, doubts, isReached }] = alike;
        const isDue = isReached && !faults.some(({ severity }) => severity === "error");
        const asked = isDue ? await this.live?.check(cluster, release) : undefined;
        return {
          clusters: alike.map((one) => one.cluster),
          faults: [...faults, ...(asked?.faults ?? [])],
          doubts,
          isValidated: asked?.isValidated,
        };
      },
    );
    return Promise.all(groups);
  }

  private isArriving({ apiVersion = "", kind }: Manifest): boolean {
    return this.arriving.some((bundle) => definedKindsIn(bundle).has(`${groupOf(apiVersion)} ${kind}`));
  }

  private unknownKinds(cluster: string, manifests: Manifest[]): string[] {
    const installed = this.installed.get(cluster) ?? [];
    const isKnown = ({ apiVersion = "" }: Manifest): boolean =>
      isServedEverywhere(apiVersion) ||
      installed.some(
        (one) =>
          one.apiVersion === apiVersion ||
          (one.kind === CRD && one.name?.endsWith(`.${groupOf(apiVersion)}`)),
      );
    const unknown = manifests.filter((one) => !isKnown(one) && !this.isArriving(one));
    return unknown.length > 0
      ? [
          `no Bundle has a CRD for ${kindsAmong(unknown)}, so it takes --downstream to tell whether that is served`,
        ]
      : [];
  }

  private unserved(manifests: Manifest[], { installation }: RenderedRelease, discovery?: Discovery): Fault[] {
    if (!discovery) return [];
    const unserved = manifests.filter((one) => !discovery.kinds.has(apiOf(one)) && !this.isArriving(one));
    if (unserved.length === 0) return [];
    // A packed subchart cannot be told what the cluster serves, nor can its CRDs be seen.
    if (installation.bundle.spec.resources?.some(({ name }) => name?.endsWith(".tgz")))
      return [
        cannotTell(
          `the cluster does not serve ${kindsAmong(unserved)}, but a packed subchart may bring that, or choose another version`,
        ),
      ];
    return [
      {
        code: "kind-not-served",
        severity: "error",
        message: `The cluster does not serve ${kindsAmong(unserved)}, so the agent will install nothing. Install its CRD first, or use a version that is served.`,
        evidence: { kinds: [...new Set(unserved.map(apiOf))] },
      },
    ];
  }
}

const CRD = "CustomResourceDefinition";

/** At a first install Helm creates whatever the chart's crds/ holds, even a kustomization. A subchart may be off. */
function typesInCrds({ installation: { bundle, options }, isUpgrade }: RenderedRelease): Manifest[] {
  const files = isUpgrade
    ? []
    : crdFilesOf(bundle, options).filter(
        ({ name = "" }) => /\.ya?ml$/.test(name) && !/\/charts\/[^/]+\/crds\//.test(name),
      );
  return files
    .flatMap((file) => textOf(file).split(/^---/m))
    .flatMap((text) => {
      const [apiVersion, kind] = [/^apiVersion: *["']?([\w./-]+)/m, /^kind: *["']?(\w+)/m].map(
        (field) => field.exec(text)?.[1],
      );
      return apiVersion && kind ? { apiVersion, kind, metadata: { name: "" } } : [];
    });
}

function isServedEverywhere(apiVersion: string): boolean {
  return isBuiltIn(apiVersion) && !/alpha|beta/.test(apiVersion);
}

function kindsAmong(manifests: Manifest[]): string {
  return someOf([...new Set(manifests.map(({ apiVersion, kind }) => `${kind} of ${apiVersion}`))], 5);
}

/** The agent refuses these in postrender.go of internal/helmdeployer. The CLI skips that check. */
function clusterScoped({ installation, objects }: RenderedRelease, discovery?: Discovery): Fault[] {
  if (!installation.options.namespace) return [];
  const isScoped = (manifest: Manifest): boolean =>
    discovery
      ? discovery.kinds.get(apiOf(manifest))?.isNamespaced === false
      : isBuiltIn(manifest.apiVersion ?? "") && CLUSTER_WIDE.test(manifest.kind ?? "");
  const refused = [...objects.values()].filter(({ manifest }) => isScoped(manifest) && !isHook(manifest));
  if (refused.length === 0) return [];
  const names = someOf(
    refused.map(({ identity }) => describeResource({ ...identity, namespace: undefined })),
  );
  return [
    {
      code: "cluster-scoped",
      severity: "error",
      message: `The agent refuses cluster-scoped objects where a target namespace is set: ${names}. Use defaultNamespace in the place of namespace, or of the GitRepo's targetNamespace.`,
      evidence: { objects: refused.map(({ identity }) => identity) },
    },
  ];
}
