// The printed cures for Cozystack's HelmReleases, beside Flux's real helm-controller, which FLUX_HELM_CONTROLLER names.

import { afterAll, beforeAll, describe, expect } from "bun:test";
import { operator } from "../support/binary.ts";
import { chartArchive } from "../support/chart-repo.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { findingNamed, follow, untilSound } from "../support/cures.ts";
import { cure } from "../support/declared-cures.ts";
import { installCrds, load, pathOf } from "../support/objects.ts";
import { eventually } from "../support/wait.ts";

const BINARY = process.env.FLUX_HELM_CONTROLLER;

describe.skipIf(!BINARY)("cures beside Flux's helm-controller", () => {
  describeOnCluster("with Cozystack's HelmReleases", (cluster) => {
    const user = operator(cluster.kubeconfig);
    const archives = new Map<string, Uint8Array>();
    const artifacts = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch: ({ url }) => new Response(archives.get(new URL(url).pathname)),
    });
    const releaseOf = (name: string, namespace: string) => ({
      apiVersion: "helm.toolkit.fluxcd.io/v2",
      kind: "HelmRelease",
      metadata: { name, namespace },
    });
    const startFlux = () =>
      cluster.spawn("flux", [
        BINARY,
        "--metrics-addr=0",
        "--health-addr=0",
        "--requeue-dependency=2s",
        "--feature-gates=ExternalArtifact=true",
      ]);
    let flux: Bun.Subprocess;

    beforeAll(async () => {
      await installCrds(cluster, "cozystack.io/v1alpha1", ["ApplicationDefinition", "Package"], "Cluster");
      await installCrds(cluster, "helm.toolkit.fluxcd.io/v2", ["HelmRelease"]);
      await installCrds(cluster, "source.toolkit.fluxcd.io/v1", [
        "HelmChart",
        "OCIRepository",
        "ExternalArtifact",
      ]);
      flux = startFlux();
    });
    afterAll(() => artifacts.stop(true));

    /** As Cozystack's operator writes one, with the artifact that its source controller would serve. */
    async function install(name: string, namespace: string, { files = {}, spec = {}, labels = {} } = {}) {
      const archive = await chartArchive("1.0.0", files);
      archives.set(`/${name}.tgz`, archive);
      const now = new Date().toISOString();
      const artifact = {
        url: `${artifacts.url}${name}.tgz`,
        path: `${name}.tgz`,
        digest: `sha256:${Bun.SHA256.hash(archive, "hex")}`,
        revision: "1.0.0",
        lastUpdateTime: now,
      };
      const conditions = [
        {
          type: "Ready",
          status: "True",
          reason: "Succeeded",
          message: "",
          observedGeneration: 1,
          lastTransitionTime: now,
        },
      ];
      const release = releaseOf(name, namespace);
      const retry = { strategy: { name: "RetryOnFailure", retryInterval: "1h" } };
      await load(cluster, [
        {
          apiVersion: "source.toolkit.fluxcd.io/v1",
          kind: "ExternalArtifact",
          metadata: release.metadata,
          spec: {},
          status: { artifact, conditions },
        },
        {
          ...release,
          metadata: { ...release.metadata, labels },
          spec: {
            interval: "1h",
            chartRef: { kind: "ExternalArtifact", name },
            install: retry,
            upgrade: retry,
            values: { replicas: 1 },
            ...spec,
          },
        },
      ]);
    }

    async function expectCured(name: string, namespace: string) {
      await untilSound(user, [`hr/${name}`, "-n", namespace]);
      await cluster.call("PATCH", pathOf(releaseOf(name, namespace)), { spec: { values: { replicas: 5 } } });
      const replicas = async () =>
        JSON.parse(
          (await cluster.call("GET", `/api/v1/namespaces/${namespace}/configmaps/${name}`)).data.values,
        ).replicas;
      await eventually(async () => (await replicas()) === 5, "the next change has arrived");
    }

    cure(
      "the root of an app's dependsOn is named with its Package, and tried again",
      ["helmrelease-not-ready/release-failed:kind-missing"],
      async () => {
        const files = {
          "templates/rule.yaml": "apiVersion: example.com/v1\nkind: Rule\nmetadata:\n  name: one\n",
        };
        await install("operator", "cozy-storage", {
          files,
          labels: { "cozystack.io/package": "cozystack.storage" },
        });
        await install("storage", "cozy-storage", { spec: { dependsOn: [{ name: "operator" }] } });
        await install("bucket", "tenant-a", {
          spec: { dependsOn: [{ name: "storage", namespace: "cozy-storage" }] },
        });
        const finding = await eventually(async () => {
          const found = await findingNamed(user, "helmrelease-not-ready/release-failed", ["-n", "tenant-a"]);
          return found.evidence.waiting.length === 2 && found;
        }, "both wait");
        expect(finding).toMatchObject({
          object: { name: "operator" },
          evidence: { package: "cozystack.storage" },
        });
        expect(finding.message).toContain("the cluster has no kind Rule");
        await installCrds(cluster, "example.com/v1", ["Rule"]);
        await follow(user, finding);
        await expectCured("bucket", "tenant-a");
      },
    );

    cure("a suspended dependency is resumed", ["helmrelease-not-ready/release-suspended"], async () => {
      await install("resting", "tenant-b", { spec: { suspend: true } });
      await install("waiting", "tenant-b", { spec: { dependsOn: [{ name: "resting" }] } });
      await follow(
        user,
        await findingNamed(user, "helmrelease-not-ready/release-suspended", ["-n", "tenant-b"]),
      );
      await expectCured("waiting", "tenant-b");
    });

    cure(
      "one that Flux has not taken up is reconciled",
      ["helmrelease-not-ready/release-not-reconciled"],
      async () => {
        await cluster.kill(flux);
        await install("idle", "tenant-c");
        const finding = await findingNamed(user, "helmrelease-not-ready/release-not-reconciled", [
          "-n",
          "tenant-c",
        ]);
        flux = startFlux();
        await follow(user, finding);
        await expectCured("idle", "tenant-c");
      },
    );
  });
});
