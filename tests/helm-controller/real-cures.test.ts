// The printed cures, beside the real helm-controller and Job controller. klipper-helm's script runs as a plain process.
// HELM_CONTROLLERS names the builds, parted by commas, and KLIPPER_ENTRY the script.

import { afterAll, beforeAll, describe, expect } from "bun:test";
import { readFileSync } from "node:fs";
import { $ } from "bun";
import { operator, scratchFolder, shellOf } from "../support/binary.ts";
import { chartArchive } from "../support/chart-repo.ts";
import { describeOnCluster } from "../support/cluster.ts";
import type { ControlPlane } from "../support/control-plane.ts";
import { findingNamed, follow, untilSound } from "../support/cures.ts";
import { cure, noteFollowed, noteNotApplicable } from "../support/declared-cures.ts";
import { mountVolumes } from "../support/jobs.ts";
import { ensureNamespace, load, pathOf } from "../support/objects.ts";
import { packed, unpacked } from "../support/releases.ts";
import { eventually } from "../support/wait.ts";

const BINARIES = process.env.HELM_CONTROLLERS?.split(",") ?? ["helm-controller"];
const NAMESPACE = "charts";

/** Does what a kubelet would for one start of the Pod's container. */
async function runPod(cluster: ControlPlane, pod) {
  const [container] = pod.spec.containers;
  const setStatus = (phase: string, state, lastState = {}) => {
    const restartCount = (pod.status.containerStatuses?.[0].restartCount ?? -1) + 1;
    const containerStatuses = [
      { name: "helm", image: container.image, imageID: "", ready: false, restartCount, state, lastState },
    ];
    return cluster.send("PATCH", `/api/v1/namespaces/${NAMESPACE}/pods/${pod.metadata.name}/status`, {
      status: { phase, containerStatuses },
    });
  };
  if (container.image === "missing")
    return setStatus("Pending", {
      waiting: { reason: "ImagePullBackOff", message: 'Back-off pulling image "missing"' },
    });
  const home = scratchFolder();
  const local = (await mountVolumes(cluster, { ...pod, spec: { template: pod } }))(container);
  const script = local(
    readFileSync(process.env.KLIPPER_ENTRY, "utf8")
      .replaceAll("/tmp/", "$HOME/")
      .replace("/dev/termination-log", "$HOME/log"),
  );
  await Bun.write(`${home}/entry`, script);
  const env = Object.fromEntries(container.env.map(({ name, value = "" }) => [name, value]));
  // The script of an older image puts no hash on the release.
  if (container.image === "old") delete env.CONFIG_HASH;
  const { exitCode } = await $`bash ${home}/entry ${container.args}`
    .env({
      ...env,
      PATH: process.env.PATH,
      HOME: home,
      KUBECONFIG: cluster.kubeconfig,
      HELM_NAMESPACE: NAMESPACE,
    })
    .nothrow()
    .quiet();
  const terminated = {
    exitCode,
    message: await Bun.file(`${home}/log`)
      .text()
      .catch(() => ""),
  };
  return exitCode === 0
    ? setStatus("Succeeded", { terminated })
    : setStatus("Running", { waiting: { reason: "CrashLoopBackOff" } }, { terminated });
}

for (const binary of BINARIES)
  describe.skipIf(!process.env.HELM_CONTROLLERS)(`cures beside ${binary}`, () => {
    describeOnCluster("with klipper-helm", (cluster) => {
      const user = operator(cluster.kubeconfig);
      const inCharts = (path: string) => `/api/v1/namespaces/${NAMESPACE}/${path}`;
      const chartOf = (name: string) => ({
        apiVersion: "helm.cattle.io/v1",
        kind: "HelmChart",
        metadata: { name, namespace: NAMESPACE },
      });
      const on = (name: string) => [`helmchart/${name}`, "-n", NAMESPACE];
      const shell = (command: string) => shellOf(user, command).quiet();
      let kubelet: Promise<void> | undefined;
      let controller: Bun.Subprocess;

      async function runPods() {
        await Bun.sleep(0);
        while (kubelet) {
          const { items } = await cluster.call("GET", inCharts("pods"));
          for (const pod of items.filter(({ status }) => status.phase !== "Succeeded"))
            await runPod(cluster, pod);
          await Bun.sleep(1000);
        }
      }

      beforeAll(async () => {
        cluster.startControllers("job-controller", "garbage-collector-controller");
        controller = cluster.spawn("helm-controller", [binary, `--kubeconfig=${cluster.kubeconfig}`]);
        await eventually(
          () => cluster.call("GET", "/apis/helm.cattle.io/v1/helmchartconfigs"),
          "the CRDs are installed",
        );
        await ensureNamespace(cluster, NAMESPACE);
        kubelet = runPods();
        await install("bystander");
        await untilSound(user, on("bystander"));
      }, 180_000);
      afterAll(() => {
        const running = kubelet;
        kubelet = undefined;
        return running;
      });

      async function install(name: string, spec = {}, files = {}) {
        const chartContent = Buffer.from(await chartArchive("1.0.0", files)).toString("base64");
        await load(cluster, [
          {
            ...chartOf(name),
            spec: { chartContent, targetNamespace: NAMESPACE, valuesContent: "replicas: 1\n", ...spec },
          },
        ]);
      }

      async function expectCured(name: string, options = {}) {
        await untilSound(user, on(name), options);
        await cluster.call("PATCH", pathOf(chartOf(name)), { spec: { valuesContent: "replicas: 5\n" } });
        await eventually(
          async () =>
            JSON.parse((await cluster.call("GET", inCharts(`configmaps/${name}`))).data.values).replicas ===
            5,
          "the next change has arrived",
        );
      }

      const followWithEditor = (finding, editor: string) => follow(user, finding, { only: /edit/, editor });

      cure("a chart whose CRDs' release is gone", ["helm-release-missing"], async () => {
        const version = {
          name: "v1",
          served: true,
          storage: true,
          schema: { openAPIV3Schema: { type: "object" } },
        };
        const spec = {
          group: "example.com",
          scope: "Namespaced",
          names: { kind: "Widget", plural: "widgets" },
          versions: [version],
        };
        const crd = {
          apiVersion: "apiextensions.k8s.io/v1",
          kind: "CustomResourceDefinition",
          metadata: { name: "widgets.example.com" },
          spec,
        };
        await install("web-crd", {}, { "templates/crd.yaml": JSON.stringify(crd) });
        await untilSound(user, on("web-crd"));
        await Bun.sleep(4000);
        await shell(`helm uninstall web-crd -n ${NAMESPACE}`);
        await install(
          "web",
          {},
          { "templates/widget.yaml": "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: one\n" },
        );
        const finding = await findingNamed(user, "helm-release-missing", on("web"));
        expect(finding.impact).toContain("HelmChart web needs its CRDs");
        await follow(user, finding);
        await expectCured("web");
        await expectCured("web-crd");
      });

      cure("an object in the way is taken over", ["helm-job-stuck/crashing"], async () => {
        const { spec } = await cluster.call(
          "GET",
          "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/helmcharts.helm.cattle.io",
        );
        await cluster.call("POST", inCharts("configmaps"), { metadata: { name: "blocked" } });
        await install("blocked");
        const finding = await findingNamed(user, "helm-job-stuck/crashing", on("blocked"));
        await follow(user, finding, { only: /takeOwnership/ });
        // An older controller has no such field, as the step's note says.
        if (!JSON.stringify(spec).includes("takeOwnership"))
          await cluster.call("DELETE", inCharts("configmaps/blocked"));
        await expectCured("blocked");
      });

      cure("a failed Job is deleted", ["helm-job-failed"], async () => {
        await cluster.call("POST", inCharts("configmaps"), { metadata: { name: "failed" } });
        await install("failed", { backOffLimit: 1 });
        const finding = await findingNamed(user, "helm-job-failed", on("failed"));
        await cluster.call("DELETE", inCharts("configmaps/failed"));
        await follow(user, finding, { only: /delete/ });
        await expectCured("failed");
      });

      cure("an image that cannot be pulled is replaced", ["helm-job-stuck/not-starting:image"], async () => {
        await install("unpulled", { jobImage: "missing" });
        await follow(user, await findingNamed(user, "helm-job-stuck/not-starting", on("unpulled")), {
          only: /jobImage/,
          fill: { IMAGE: "there" },
        });
        await expectCured("unpulled");
      });

      cure(
        "values that are not YAML, and a key with a dot, are corrected",
        ["helm-values-invalid", "helm-values-dotted-key"],
        async () => {
          await install("invalid", { valuesContent: "a.b: [1" });
          await followWithEditor(await findingNamed(user, "helm-values-invalid", on("invalid")), "s/\\[1/1/");
          await followWithEditor(
            await findingNamed(user, "helm-values-dotted-key", on("invalid")),
            "s/a\\.b:/b:/",
          );
          await expectCured("invalid");
        },
      );

      cure("a release that stays pending is rolled back", ["helm-release-stuck"], async () => {
        await install("pending");
        await untilSound(user, on("pending"));
        await Bun.sleep(4000);
        const first = await cluster.call("GET", inCharts("secrets/sh.helm.release.v1.pending.v1"));
        const body = unpacked(first);
        const status = "pending-upgrade";
        const metadata = {
          name: "sh.helm.release.v1.pending.v2",
          namespace: NAMESPACE,
          labels: { ...first.metadata.labels, version: "2", status },
        };
        await load(cluster, [
          {
            ...first,
            metadata,
            data: { release: packed({ ...body, version: 2, info: { ...body.info, status } }) },
          },
        ]);
        await follow(user, await findingNamed(user, "helm-release-stuck", on("pending")));
        await expectCured("pending");
      });

      cure(
        "the values Secret is restored, and a stale key removed",
        ["helm-values-secret-drift", "helm-values-stale-key"],
        async () => {
          await install("drifted");
          await untilSound(user, on("drifted"));
          await Bun.sleep(4000);
          await cluster.call("DELETE", inCharts("secrets/chart-values-drifted"));
          await follow(user, await findingNamed(user, "helm-values-secret-drift", on("drifted")));
          await cluster.call("PATCH", inCharts("secrets/chart-values-drifted"), {
            stringData: { "extra.yaml": "a: 1" },
          });
          await follow(user, await findingNamed(user, "helm-values-stale-key", on("drifted")));
          await expectCured("drifted");
        },
      );

      async function whileDown<T>(work: () => Promise<T>) {
        await cluster.kill(controller);
        await cluster.send(
          "DELETE",
          "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/helm-controller-lock",
        );
        return work().finally(() => {
          controller = cluster.spawn("helm-controller", [binary, `--kubeconfig=${cluster.kubeconfig}`]);
        });
      }
      const setValues = (name: string, valuesContent: string) =>
        cluster.call("PATCH", pathOf(chartOf(name)), { spec: { valuesContent } });

      cure("a chart gets its Job once the controller runs", ["helm-job-stuck/no-job"], async () => {
        await whileDown(async () => {
          await install("unseen");
          await follow(user, await findingNamed(user, "helm-job-stuck/no-job", on("unseen")));
        });
        await expectCured("unseen");
      });

      cure(
        "an edit that the controller has not seen is run once that is back",
        ["helm-config-hash-mismatch"],
        async () => {
          await install("missed");
          await untilSound(user, on("missed"));
          const { healing } = await whileDown(async () => {
            await setValues("missed", "replicas: 2\n");
            const finding = await findingNamed(user, "helm-config-hash-mismatch", on("missed"));
            const healing = follow(user, finding);
            await eventually(
              async () =>
                (await cluster.call("GET", pathOf(chartOf("missed")))).metadata.annotations[
                  "fleetdoctor/nudged"
                ],
              "heal has written",
            );
            return { healing };
          });
          await healing;
          await expectCured("missed");
        },
      );

      cure(
        "a chart that nothing uninstalls is given up, and its release stays",
        ["helm-chart-stuck-deleting"],
        async () => {
          await install("kept");
          await untilSound(user, on("kept"));
          await whileDown(async () => {
            await cluster.call("DELETE", pathOf(chartOf("kept")));
            await follow(user, await findingNamed(user, "helm-chart-stuck-deleting", on("kept")), {
              only: /patch/,
            });
            expect((await cluster.send("GET", pathOf(chartOf("kept")))).status).toBe(404);
          });
          await shell(`helm status kept -n ${NAMESPACE}`);
          await install("kept");
          await expectCured("kept");
        },
      );

      // A thrash that has ended stays as a note.
      const AFTER_THRASH = { toleratesNotes: true };
      const observing = (name: string) => [...on(name), "--observe=15s"];

      cure(
        "a writer that keeps editing a chart is named, and stopped",
        ["helm-job-thrash/edited-source"],
        async () => {
          await install("edited");
          await untilSound(user, on("edited"));
          const writer = setInterval(
            () =>
              cluster.send("PATCH", `${pathOf(chartOf("edited"))}?fieldManager=restless`, {
                spec: { valuesContent: `time: ${Date.now()}\n` },
              }),
            2000,
          );
          const finding = await findingNamed(
            user,
            "helm-job-thrash/edited-source",
            observing("edited"),
          ).finally(() => clearInterval(writer));
          expect(await shell(finding.next[0].command).nothrow().text()).toContain("restless");
          noteFollowed(finding);
          await expectCured("edited", AFTER_THRASH);
        },
      );

      cure(
        "a second controller with other settings is stopped",
        ["helm-job-thrash/rival-controllers"],
        async () => {
          await install("disputed");
          await untilSound(user, on("disputed"));
          const flags = [
            `--kubeconfig=${cluster.kubeconfig}`,
            `--namespace=${NAMESPACE}`,
            "--default-job-image=other",
          ];
          const rival = cluster.spawn("rival", [binary, ...flags]);
          const finding = await findingNamed(
            user,
            "helm-job-thrash/rival-controllers",
            observing("disputed"),
          ).finally(() => cluster.kill(rival));
          await follow(user, finding, { only: /get nodes/ });
          // The fight can leave a Job suspended, and a new edit replaces that too.
          await Promise.all(["disputed", "bystander"].map((name) => setValues(name, "replicas: 2\n")));
          await expectCured("disputed", AFTER_THRASH);
        },
      );

      cure("a Job that stays suspended is deleted", ["helm-job-stuck/suspended"], async () => {
        await install("suspended", { jobImage: "missing" });
        const path = `/apis/batch/v1/namespaces/${NAMESPACE}/jobs/helm-install-suspended`;
        await findingNamed(user, "helm-job-stuck/not-starting", on("suspended"));
        const { metadata } = await cluster.call("PATCH", path, { spec: { suspend: true } });
        await follow(user, await findingNamed(user, "helm-job-stuck/suspended", on("suspended")));
        await findingNamed(user, "helm-job-stuck/not-starting", on("suspended"));
        expect((await cluster.call("GET", path)).metadata.uid).not.toBe(metadata.uid);
        await cluster.call("PATCH", pathOf(chartOf("suspended")), { spec: { jobImage: null } });
        await expectCured("suspended", AFTER_THRASH);
      });

      cure(
        "a job image that leaves the hash off the release is dropped",
        ["helm-job-thrash/unlabelled-release"],
        async () => {
          await install("unlabelled", { jobImage: "old" });
          const job = await eventually(
            () => cluster.call("GET", `/apis/batch/v1/namespaces/${NAMESPACE}/jobs/helm-install-unlabelled`),
            "it has a Job",
          );
          // An older controller does not look for the label.
          if (!JSON.stringify(job).includes("CONFIG_HASH"))
            noteNotApplicable("helm-job-thrash/unlabelled-release");
          else
            await follow(
              user,
              await findingNamed(user, "helm-job-thrash/unlabelled-release", observing("unlabelled")),
              {
                only: /jobImage/,
              },
            );
          await expectCured("unlabelled", AFTER_THRASH);
        },
      );

      cure("a quota that keeps the Pod out is raised", ["helm-job-stuck/no-pod:quota"], async () => {
        const hard = { pods: "0" };
        await load(cluster, [
          {
            apiVersion: "v1",
            kind: "ResourceQuota",
            metadata: { name: "none", namespace: NAMESPACE },
            spec: { hard },
            status: { hard, used: hard },
          },
        ]);
        await install("refused");
        await followWithEditor(
          await findingNamed(user, "helm-job-stuck/no-pod", on("refused")),
          's/pods: "0"/pods: "99"/',
        );
        // The quota controller, which does not run here, would copy it.
        await cluster.call("PATCH", inCharts("resourcequotas/none/status"), {
          status: { hard: (await cluster.call("GET", inCharts("resourcequotas/none"))).spec.hard },
        });
        await expectCured("refused");
      });
    });
  });
