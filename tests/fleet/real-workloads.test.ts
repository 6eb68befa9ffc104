// Each cause of a Pod that does not get ready, beside the real Fleet and Kubernetes' own controllers and scheduler.

import { afterAll, beforeAll, expect, test } from "bun:test";
import { $ } from "bun";
import { operator, scratchFolder } from "../support/binary.ts";
import { describeOnTwoClusters } from "../support/cluster.ts";

import { findingNamed, follow, untilSound } from "../support/cures.ts";
import { cure, noteFollowed } from "../support/declared-cures.ts";
import { API } from "../support/fleet.ts";
import { IMAGE, Kubelet } from "../support/kubelet.ts";
import { base64, ensureNamespace, load, pathOf } from "../support/objects.ts";
import { ApiProxy } from "../support/proxy.ts";
import { chartFiles, ENV, forEachFleetRelease, RealFleet, WORKSPACE } from "../support/real-fleet.ts";
import { RealGit } from "../support/real-git.ts";
import { kubeconfigOf, saved, uidOf } from "../support/releases.ts";
import { eventually, freePort } from "../support/wait.ts";

const ROUNDS = Number(process.env.ROUNDS ?? 1);
const CLUSTER = `/apis/${API}/namespaces/${WORKSPACE}/clusters/edge-1`;
const PLANTED = "made-up-heron5";

type Spec = { container?: object; pod?: object; spec?: object; kind?: string; annotations?: object };

function workload(name: string, { container, pod, spec, kind = "Deployment", annotations }: Spec = {}) {
  const isJob = kind === "Job";
  const containers = [{ name: "main", image: IMAGE, ...container }];
  const template = {
    metadata: { labels: { app: name } },
    spec: { containers, restartPolicy: isJob ? "Never" : "Always", ...pod },
  };
  return JSON.stringify({
    apiVersion: isJob ? "batch/v1" : "apps/v1",
    kind,
    metadata: { name, annotations },
    spec: { selector: isJob ? undefined : { matchLabels: { app: name } }, template, ...spec },
  });
}

const fromSecret = (name: string) => ({
  container: { env: [{ name: "LOGIN", valueFrom: { secretKeyRef: { name, key: "password" } } }] },
});
const memory = (field: string, amount: string) => ({
  container: { resources: { [field]: { memory: amount } } },
});
const probing = (path: string) => ({ container: { readinessProbe: { httpGet: { path, port: 80 } } } });
const mounting = (volume: object) => ({ pod: { volumes: [{ name: "data", ...volume }] } });
const onNode = (name: string) => ({ nodeSelector: { "kubernetes.io/hostname": name } });
const EXITS = { command: ["exit", "78"], args: [`password=${PLANTED}`] };
const RESTRICTED = {
  runAsNonRoot: true,
  runAsUser: 1000,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};

forEachFleetRelease((release) =>
  describeOnTwoClusters(`workloads beside the real Fleet ${release}`, (management, edge) => {
    const fleet = new RealFleet(management, release, edge);
    const git = new RealGit(fleet);
    const kubelet = new Kubelet(edge);
    let user: ReturnType<typeof operator>;

    beforeAll(async () => {
      await ensureNamespace(edge, "apps");
      await kubelet.start();
      await fleet.start();
      await git.start();
      await management.call("PATCH", CLUSTER, { spec: { clientID: await uidOf(edge) } });
      user = operator(saved(kubeconfigOf({ management: { on: management }, "edge-1": { on: edge } })));
    }, 120_000);
    afterAll(() => Promise.all([git.stop(), kubelet.stop()]));

    const on = (name: string) => [`bundle/${name}`, "-n", WORKSPACE, "--downstream"];
    const filesOf = (name: string, spec?: Spec, fleetYaml = {}) => ({
      "fleet.yaml": JSON.stringify({ defaultNamespace: name, ...fleetYaml }),
      "workload.yaml": workload(name, spec),
    });
    const commit = (name: string, spec?: Spec) => fleet.commit(name, { files: filesOf(name, spec) });

    /** Waits for the finding, and checks that it names the cause and no planted value. */
    async function found(name: string, cause: string, says: RegExp) {
      const finding = await findingNamed(user, `deployment-not-ready/${cause}`, on(name));
      expect(finding.message).toMatch(says);
      expect(JSON.stringify(finding)).not.toContain(PLANTED);
      return finding;
    }

    /** The cure is a change of the Pod's spec, which the finding describes in words. */
    function correcting(
      name: string,
      cause: string,
      [broken, says]: [Spec, RegExp],
      [task, cured]: [RegExp, Spec?],
    ) {
      return async () => {
        await commit(name, broken);
        const finding = await found(name, cause, says);
        expect(finding.next.map(({ note }) => note).join("\n")).toMatch(task);
        if (finding.next.some(({ command }) => command?.includes("describe")))
          await follow(user, finding, { only: /describe/ });
        await commit(name, cured);
        await untilSound(user, on(name));
        noteFollowed(finding);
      };
    }

    /** The cure is a printed command, and the release stays as it is. */
    function running(name: string, cause: string, [broken, says]: [Spec, RegExp], choice: object) {
      return async () => {
        await commit(name, broken);
        await follow(user, await found(name, cause, says), choice);
        await untilSound(user, on(name));
      };
    }

    async function restartAgent(KUBECONFIG: string) {
      await edge.kill(fleet.agent);
      await edge.call("DELETE", `/apis/coordination.k8s.io/v1/namespaces/${ENV.NAMESPACE}/leases`);
      fleet.agent = edge.spawn("fleetagent", [fleet.program("fleetagent")], { ...ENV, KUBECONFIG });
    }

    const add = (namespace: string, kind: string, name: string, fields: object) =>
      load(edge, [{ apiVersion: "v1", kind, metadata: { namespace, name }, ...fields }]);

    cure(
      "a commit whose image does not exist is paused and reverted",
      ["rollout-stalled/partition-held"],
      async () => {
        // The second agent shares the first one's server, so its release goes into another namespace.
        await fleet.startAgent("edge-2");
        const strategy = {
          rolloutStrategy: { maxUnavailable: 1 },
          targetCustomizations: [{ clusterName: "edge-2", defaultNamespace: "cart-2" }],
        };
        const push = (image: string) => git.push("cart", filesOf("cart", { container: { image } }, strategy));
        const onDeployment = ["bd/cart", "-n", fleet.deployment("cart").metadata.namespace, "--downstream"];
        const onRepo = ["gitrepo/cart", "-n", WORKSPACE];
        let good = await push(IMAGE);
        await git.create("cart", { targets: [{ clusterName: "edge-1" }, { clusterName: "edge-2" }] });
        const runsGood = async (cluster: string) => {
          const { metadata, spec, status } = await management.call(
            "GET",
            pathOf(fleet.deployment("cart", cluster)),
          );
          const isApplied = [spec.deploymentID, spec.stagedDeploymentID].every(
            (id) => id === status.appliedDeploymentID,
          );
          return metadata.labels["fleet.cattle.io/commit"] === good && isApplied && status.ready;
        };
        const untilGood = () =>
          eventually(
            async () => (await runsGood("edge-1")) && runsGood("edge-2"),
            "the good commit runs",
            120_000,
          );
        for (let round = 0; round < ROUNDS; round++) {
          await untilGood();
          const bad = await push(`${IMAGE}.${round}`);
          const finding = await eventually(async () => {
            const { findings } = (await user.run(...onRepo, "--downstream", "--stuck-after=0s", "-ojson"))
              .json;
            return findings.find(({ message }) => message.includes("registry does not have it"));
          }, "the image is named");
          expect(finding.message).toContain(
            `Commit ${bad.slice(0, 8)} changed Deployment cart/cart, and ${good.slice(0, 8)}`,
          );
          expect(finding.next.map(({ command }) => command).slice(0, 2)).toEqual([
            expect.stringContaining('"paused":true'),
            `git revert ${bad}`,
          ]);
          await follow(user, finding, { only: /paused|revert/, clone: git.folderOf("cart") });
          good = (await $`git rev-parse HEAD`.cwd(git.folderOf("cart")).text()).trim();
          await untilGood();
          expect((await management.call("GET", pathOf(fleet.bundle("cart")))).spec.paused).toBeUndefined();
        }
        await untilSound(user, onDeployment);
      },
    );

    cure(
      "an image that the registry lacks",
      ["deployment-not-ready/image-missing"],
      correcting(
        "typo",
        "image-missing",
        [{ container: { image: `${IMAGE}0` } }, /registry does not have it/],
        [/image that exists/],
      ),
    );

    cure("an image that needs a login", ["deployment-not-ready/image-login"], async () => {
      const config = `${scratchFolder()}/config.json`;
      await Bun.write(config, '{"auths":{}}');
      const spec = {
        container: { image: "registry.example.com/private/app:1" },
        pod: { imagePullSecrets: [{ name: "registry" }] },
      };
      await running("login", "image-login", [spec, /wants a login/], {
        only: /create secret/,
        fill: { DOCKER_CONFIG_FILE: config },
      })();
    });

    cure(
      "a registry that cannot be reached",
      ["deployment-not-ready/image-pull"],
      correcting(
        "pull",
        "image-pull",
        [{ container: { image: "registry.invalid/app:1" } }, /registry\.invalid/],
        [/name is wrong/],
      ),
    );

    cure(
      "a crash",
      ["deployment-not-ready/crash"],
      correcting(
        "crash",
        "crash",
        [{ container: EXITS }, /container main.*\b78\b/],
        [/makes the container fail/],
      ),
    );

    cure(
      "a crash of an init container",
      ["deployment-not-ready/crash"],
      correcting(
        "init",
        "crash",
        [
          { pod: { initContainers: [{ name: "setup", image: IMAGE, ...EXITS }] } },
          /init container setup.*\b78\b/,
        ],
        [/makes the container fail/],
      ),
    );

    cure(
      "a kill for memory",
      ["deployment-not-ready/out-of-memory"],
      correcting(
        "oom",
        "out-of-memory",
        [memory("limits", "8Mi"), /8Mi/],
        [/Raise resources.limits.memory/, memory("limits", "64Mi")],
      ),
    );

    cure(
      "a Secret that is missing",
      ["deployment-not-ready/config-missing"],
      running("mail", "config-missing", [fromSecret("smtp"), /Secret.*smtp/], {
        only: /create secret/,
        fill: { KEY: "password" },
      }),
    );

    cure("a key that is missing", ["deployment-not-ready/config-missing"], async () => {
      await add("key", "Secret", "smtp", { stringData: { user: PLANTED } });
      await running("key", "config-missing", [fromSecret("smtp"), /no key password/], {
        only: /edit/,
        editor: `s/^data:$/&\\n  password: ${base64("a")}/`,
      })();
    });

    cure(
      "a ConfigMap that a volume needs",
      ["deployment-not-ready/config-missing"],
      running("settings", "config-missing", [mounting({ configMap: { name: "site" } }), /ConfigMap.*site/], {
        only: /create configmap/,
      }),
    );

    cure(
      "a ServiceAccount that is missing",
      ["deployment-not-ready/account-missing"],
      running("audit", "account-missing", [{ pod: { serviceAccountName: "reader" } }, /reader/], {
        only: /create serviceaccount/,
      }),
    );

    cure(
      "a container that would run as root",
      ["deployment-not-ready/container-refused"],
      correcting(
        "root",
        "container-refused",
        [{ container: { securityContext: { runAsNonRoot: true } } }, /runAsNonRoot/],
        [/runAsUser/, { container: { securityContext: RESTRICTED } }],
      ),
    );

    cure(
      "a readiness probe that fails",
      ["deployment-not-ready/probe"],
      correcting(
        "probe",
        "probe",
        [probing(`/ready?token=${PLANTED}`), /readiness probe fails with HTTP status 404/],
        [/path, port or delay/, probing("/healthz")],
      ),
    );

    cure(
      "a volume that cannot be mounted",
      ["deployment-not-ready/mount"],
      correcting(
        "mount",
        "mount",
        [mounting({ hostPath: { path: "/missing" } }), /volume data/],
        [/named wrongly/, mounting({ hostPath: { path: "/data" } })],
      ),
    );

    cure("a claim whose StorageClass is missing", ["deployment-not-ready/claim-pending"], async () => {
      const size = { accessModes: ["ReadWriteOnce"], storageClassName: "fast" };
      const claim = {
        metadata: { name: "data" },
        spec: { ...size, resources: { requests: { storage: "1Gi" } } },
      };
      await commit("stock", { kind: "StatefulSet", spec: { volumeClaimTemplates: [claim] } });
      const finding = await found("stock", "claim-pending", /data-stock-0.*fast/);
      await follow(user, finding, { only: /storageclasses|persistentvolumeclaim/ });
      await edge.call("POST", "/apis/storage.k8s.io/v1/storageclasses", {
        metadata: { name: "fast" },
        provisioner: "example.com/disks",
      });
      // This is the provisioner's part.
      await edge.call("POST", "/api/v1/persistentvolumes", {
        metadata: { name: "disk" },
        spec: { ...size, capacity: { storage: "1Gi" }, hostPath: { path: "/disk" } },
      });
      await untilSound(user, on("stock"));
    });

    cure(
      "requests that no node has room for",
      ["deployment-not-ready/unschedulable"],
      correcting(
        "large",
        "unschedulable",
        [memory("requests", "64Gi"), /enough memory/],
        [/lower the Pod's resources.requests/, memory("requests", "1Gi")],
      ),
    );

    cure(
      "a selector that no node matches",
      ["deployment-not-ready/unschedulable"],
      correcting(
        "selector",
        "unschedulable",
        [{ pod: onNode("node-9") }, /selector or affinity/],
        [/nodeSelector/, { pod: onNode("node-1") }],
      ),
    );

    cure("a taint that is not tolerated", ["deployment-not-ready/unschedulable"], async () => {
      const taint = (taints) => edge.call("PATCH", "/api/v1/nodes/node-2", { spec: { taints } });
      await taint([{ key: "gpu", effect: "NoSchedule" }]);
      const tolerating = { pod: { ...onNode("node-2"), tolerations: [{ key: "gpu", operator: "Exists" }] } };
      await correcting(
        "taint",
        "unschedulable",
        [{ pod: onNode("node-2") }, /not tolerated/],
        [/toleration/, tolerating],
      )().finally(() => taint(null));
    });

    cure(
      "a host port that is taken",
      ["deployment-not-ready/unschedulable"],
      correcting(
        "port",
        "unschedulable",
        [
          { container: { ports: [{ containerPort: 80, hostPort: 80 }] }, spec: { replicas: 3 } },
          /host port is taken/,
        ],
        [/another hostPort/],
      ),
    );

    cure("a quota", ["deployment-not-ready/pod-refused"], async () => {
      await add("quota", "ResourceQuota", "team", { spec: { hard: { pods: "0" } } });
      await eventually(
        async () => (await edge.call("GET", "/api/v1/namespaces/quota/resourcequotas/team")).status.used,
        "the quota counts",
      );
      await running("quota", "pod-refused", [{}, /quota team/], {
        only: /edit/,
        editor: 's/pods: "0"/pods: "5"/',
      })();
    });

    cure("Pod Security", ["deployment-not-ready/pod-refused"], async () => {
      const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
      await edge.call("POST", "/api/v1/namespaces", { metadata: { name: "secure", labels } });
      await correcting(
        "secure",
        "pod-refused",
        [{}, /restricted/],
        [/securityContext/, { container: { securityContext: RESTRICTED } }],
      )();
    });

    cure("a webhook that does not answer", ["deployment-not-ready/pod-refused"], async () => {
      const path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
      const webhook = {
        name: "pods.example.com",
        clientConfig: { service: { namespace: "apps", name: "gate" } },
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "hooked" } },
        rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
        sideEffects: "None",
        admissionReviewVersions: ["v1"],
      };
      await edge.call("POST", path, { metadata: { name: "gate" }, webhooks: [webhook] });
      await commit("hooked");
      await follow(user, await found("hooked", "pod-refused", /pods\.example\.com/), { only: /webhook/ });
      await edge.call("DELETE", `${path}/gate`);
      await untilSound(user, on("hooked"));
    });

    cure("a Job that its deadline cuts off", ["deployment-not-ready/job-failed"], async () => {
      const job = (activeDeadlineSeconds: number, command: string[]) => ({
        kind: "Job",
        container: { command },
        spec: { activeDeadlineSeconds },
      });
      await commit("report", job(2, ["sleep"]));
      const finding = await found("report", "job-failed", /deadline/i);
      // Kubernetes has given up, so there is nothing to wait for.
      expect((await user.run(...on("report"))).code).toBe(1);
      expect(finding.next.at(-1).note).toContain("activeDeadlineSeconds");
      // A Job's template cannot change, so the corrected one has another name.
      await fleet.commit("report", {
        files: { ...filesOf("report"), "workload.yaml": workload("report-2", job(600, ["true"])) },
      });
      await untilSound(user, on("report"));
      noteFollowed(finding);
    });

    test("a hook that fails is followed to its container", async () => {
      const hook = (container: object) =>
        fleet.commit("orders", {
          values: {},
          fleetYaml: { helm: { timeoutSeconds: 30 } },
          files: {
            "chart/templates/job.yaml": workload("migrate", {
              kind: "Job",
              container,
              spec: { backoffLimit: 0 },
              annotations: { "helm.sh/hook": "pre-install,pre-upgrade" },
            }),
          },
        });
      await hook(EXITS);
      await eventually(async () => {
        const { stdout } = await user.run(...on("orders"), "--stuck-after=0s", "-ojson");
        expect(stdout).not.toContain(PLANTED);
        return /Job apps\/migrate[^"]*\b78\b/.test(stdout);
      }, "the hook's exit code is named");
      await hook({});
      await untilSound(user, on("orders"));
    }, 240_000);

    cure("a Node that is not ready", ["deployment-not-ready/node-not-ready"], async () => {
      await commit("pinned", { kind: "StatefulSet", pod: onNode("node-2") });
      await fleet.untilReady("pinned");
      await fleet.untilWatching();
      kubelet.down.add("node-2");
      const finding = await found("pinned", "node-not-ready", /Node that is not ready/).finally(() =>
        kubelet.down.clear(),
      );
      await follow(user, finding, { only: /describe node\/node-2/ });
      await untilSound(user, on("pinned"));
    });

    cure(
      "a status that is stale ends with the nudge, and nothing is installed",
      ["deployment-not-ready/stale-status"],
      async () => {
        using proxy = new ApiProxy(edge);
        // A watch that has died in silence makes the agent miss what becomes of a Deployment.
        proxy.handle = (exchange) =>
          /\/deployments\?.*watch=true/.test(exchange.path)
            ? exchange.response.writeHead(200, { "content-type": "application/json" }).flushHeaders()
            : exchange.pass();
        await restartAgent(proxy.kubeconfig);
        for (let round = 0; round < ROUNDS; round++) {
          const name = `stale-${round}`;
          await commit(name, fromSecret("late"));
          await found(name, "config-missing", /late/);
          await fleet.untilWatching();
          await add(name, "Secret", "late", { stringData: { password: "a" } });
          await follow(user, await found(name, "stale-status", /Deployment stale/));
          await untilSound(user, on(name));
          const { status } = await management.call("GET", pathOf(fleet.deployment(name)));
          expect(status.release).toBe(`${name}/${name}:1`);
        }
        await restartAgent(edge.kubeconfig);
      },
    );

    test("a fault is young in its first minute, and then wait fails before its timeout", async () => {
      await commit("young", { container: EXITS });
      await found("young", "crash", /78/);
      const { code, json } = await user.run(...on("young"), "-ojson");
      expect([code, json.findings, json.young.map(({ evidence }) => evidence.cause)]).toEqual([
        0,
        [],
        ["crash"],
      ]);
      const waited = await user.run("wait", ...on("young"), "--timeout=1h");
      expect([waited.code, waited.stdout]).toEqual([1, expect.stringContaining("78")]);
    }, 240_000);

    test("the watcher's metrics carry the cause", async () => {
      await commit("watched", memory("limits", "8Mi"));
      await found("watched", "out-of-memory", /8Mi/);
      const port = await freePort();
      const watcher = user.start(
        "heal",
        ...on("watched"),
        "--watch",
        "--dry-run",
        "--stuck-after=0s",
        `--metrics-address=127.0.0.1:${port}`,
      );
      const hasCause = async () =>
        /^fleetdoctor_workspace_findings\{.*cause="out-of-memory".* 1$/m.test(
          await (await fetch(`http://127.0.0.1:${port}/metrics`)).text(),
        );
      await eventually(hasCause, "the cause is a label").finally(() => watcher.child.kill());
    }, 240_000);

    test("an object that is deleted under a pause is missed", async () => {
      await fleet.commit("price", { values: {} });
      await fleet.untilReady("price");
      await management.call("PATCH", pathOf(fleet.bundle("price")), { spec: { paused: true } });
      await eventually(
        async () => (await management.call("GET", pathOf(fleet.deployment("price")))).spec.paused,
        "it is paused",
      );
      await edge.call("DELETE", "/api/v1/namespaces/apps/configmaps/price");
      const { message } = await findingNamed(user, "deployment-modified", on("price"));
      expect(message).toContain("ConfigMap apps/price");
    }, 240_000);

    cure(
      "a manifest beside a chart is deployed once it is among the templates",
      ["file-not-deployed"],
      async () => {
        const extra = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: extra\n";
        const isThere = async () => (await edge.send("GET", "/api/v1/namespaces/apps/configmaps/extra")).ok;
        await fleet.commit("wiki", { values: {}, files: { "extra.yaml": extra } });
        await fleet.untilReady("wiki");
        noteFollowed(await findingNamed(user, "file-not-deployed", on("wiki")));
        expect(await isThere()).toBe(false);
        await fleet.commit("wiki", { values: {}, files: { "chart/templates/extra.yaml": extra } });
        await eventually(isThere, "the manifest is deployed");
        await untilSound(user, on("wiki"));
      },
    );

    cure("a template is rendered once its cluster has a label", ["values-not-rendered"], async () => {
      const template = ["$", "{ .ClusterName }"].join("");
      await management.call("PATCH", CLUSTER, { metadata: { labels: null } });
      await fleet.commit("site", { files: chartFiles("site", { helm: { values: { site: template } } }) });
      await fleet.untilDeployed("site", { site: template });
      await follow(user, await findingNamed(user, "values-not-rendered", on("site")), { only: /label/ });
      await fleet.untilDeployed("site", { site: "edge-1" });
      await untilSound(user, on("site"));
    });
  }),
);
