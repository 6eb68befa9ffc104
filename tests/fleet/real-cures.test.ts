// Each cause is brought about on the whole stack. Its printed cure is run, and then the next commit must arrive.

import { beforeAll, expect, test } from "bun:test";
import { parseYaml } from "#encoding/yaml.ts";
import { scratchFolder } from "../support/binary.ts";
import { serveCharts } from "../support/chart-repo.ts";
import { findingNamed, follow, untilSound } from "../support/cures.ts";
import { cure, noteFollowed } from "../support/declared-cures.ts";
import { API, corrupt, secretOf, sha256, stateOf } from "../support/fleet.ts";
import { onDump } from "../support/in-process.ts";
import { finishJob } from "../support/jobs.ts";
import { base64, load, pathOf } from "../support/objects.ts";
import { chartFiles, ENV, WORKSPACE } from "../support/real-fleet.ts";
import { inApps, manifest, podTemplate, withRepos } from "../support/real-repos.ts";
import { describeBesideRealFleet, stepsOf } from "../support/real-site.ts";
import { SSHD, serveSsh } from "../support/ssh-server.ts";
import { eventually } from "../support/wait.ts";

const ROUNDS = Number(process.env.ROUNDS ?? 1);
const LIMIT_MS = 240_000;
describeBesideRealFleet("cures", (site) => {
  const { fleet, management, edge } = site;
  const { git, repoOf } = withRepos(site);
  beforeAll(() => {
    management.spawn("helmops", [fleet.program("fleetcontroller"), "helmops", "--disable-metrics"], {
      ...ENV,
      EXPERIMENTAL_HELM_OPS: "true",
    });
  });

  const untilUnready = (name: string) =>
    eventually(
      async () => (await management.call("GET", pathOf(fleet.deployment(name)))).status.nonReadyStatus,
      "the agent has looked",
    );
  const SETTINGS = (name: string) => ({
    settings: manifest("v1", "ConfigMap", name, { data: { mode: "a" } }),
  });
  const editByHand = (name: string) =>
    edge.call("PATCH", inApps(`configmaps/${name}?fieldManager=kubectl-edit`), { data: { mode: "b" } });
  const modeOf = async (name: string) => (await edge.call("GET", inApps(`configmaps/${name}`))).data.mode;

  test("no state that a new GitRepo passes through is sound, until its agent has installed it", async () => {
    const kinds = ["gitrepos", "bundles", "bundledeployments", "clusters"];
    const path = (plural: string) => `/apis/${API}/${plural}`;
    // A list from the watch cache has a version that the cache can be watched from.
    const list = (plural: string) =>
      eventually(() => management.call("GET", `${path(plural)}?resourceVersion=0`), "the cache is full");
    const lists = await Promise.all(kinds.map(list));
    const repo = await repoOf("fresh").deploy();
    const events = await Promise.all(
      kinds.map(async (plural, index) => {
        const query = `?watch=1&timeoutSeconds=1&resourceVersion=${lists[index].metadata.resourceVersion}`;
        return Bun.JSONL.parse(await (await management.send("GET", path(plural) + query)).text());
      }),
    );
    const inOrder = events
      .flat()
      .map(({ object }) => object)
      .sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion);
    const state = new Map(lists.at(-1).items.map((one) => [one.metadata.uid, one]));
    const verdicts = [];
    for (const object of inOrder) {
      const objects = [...state.set(object.metadata.uid, object).values()];
      if (!objects.some(({ kind }) => kind === "GitRepo")) continue;
      const { sources } = await onDump(objects, "status", "--without-secrets");
      const isInstalled = objects.some(
        ({ metadata, status }) => metadata.name === repo.bundle && status?.appliedDeploymentID,
      );
      if (!isInstalled) verdicts.push(sources.find(({ name }) => name === "fresh")?.verdict);
    }
    expect(verdicts.length).toBeGreaterThan(3);
    expect(verdicts).not.toContain("sound");
    await repo.expectCured();
  });

  cure("a missing object comes back with a redeploy", ["deployment-modified"], async () => {
    const repo = await repoOf("missing").deploy({ templates: SETTINGS("missing") });
    for (let round = 0; round < ROUNDS; round++) {
      await fleet.deleteByHand(inApps("configmaps/missing"));
      await repo.follow(await repo.find("deployment-modified", ...(round % 2 ? ["--downstream"] : [])), {
        only: /redeploy/,
      });
      expect(await modeOf("missing")).toBe("a");
    }
    await repo.expectCured();
  });

  cure("a missing object comes back with correctDrift", ["deployment-modified"], async () => {
    const repo = await repoOf("corrected").deploy({ templates: SETTINGS("corrected") });
    await fleet.deleteByHand(inApps("configmaps/corrected"));
    await repo.follow(await repo.find("deployment-modified"), { only: /correctDrift/ });
    await repo.expectCured();
  });

  cure(
    "an edit is named with its author, and undone with correctDrift",
    ["deployment-modified"],
    async () => {
      const repo = await repoOf("edited").deploy({ templates: SETTINGS("edited") });
      await editByHand("edited");
      const finding = await repo.find("deployment-modified", "--downstream");
      expect(finding.message).toContain(
        "(modified at /data/mode). The fields were last set by kubectl-edit.",
      );
      await repo.follow(finding, { only: /rollback|correctDrift/ });
      await repo.expectCured();
      expect(await modeOf("edited")).toBe("a");
    },
  );

  cure("an edit is kept with comparePatches", ["deployment-modified"], async () => {
    const repo = await repoOf("kept").deploy({ templates: SETTINGS("kept") });
    await editByHand("kept");
    await repo.follow(await repo.find("deployment-modified"), { only: /comparePatches/ });
    await untilSound(site.user, repo.target);
    if (site.hasHelm4) await repo.template("settings", manifest("v1", "ConfigMap", "kept"));
    await repo.expectCured();
  });

  cure("a Job that its TTL removed is overlooked", ["deployment-modified"], async () => {
    const job = manifest("batch/v1", "Job", "migrate", {
      spec: { template: podTemplate("migrate", "none", "Never") },
    });
    const repo = await repoOf("expired").create({ templates: { job } });
    const path = "/apis/batch/v1/namespaces/apps/jobs/migrate";
    const expire = async () => {
      await finishJob(edge, await eventually(() => edge.call("GET", path), "the Job exists"));
      await fleet.deleteByHand(`${path}?propagationPolicy=Background`);
    };
    await expire();
    const finding = await repo.find("deployment-modified");
    expect(finding.repair).toBeNull();
    await repo.follow(finding);
    // Before v0.15 the edit is an upgrade, which runs the Job again.
    if (!site.hasHelm4) await expire();
    await untilSound(site.user, repo.target);
    await repo.template("job", null);
    await repo.expectCured();
  });

  cure(
    "an object in the way is deleted, and the agent is made to try again",
    ["rollout-stalled/helm-error:not-owned"],
    async () => {
      for (let round = 0; round < ROUNDS; round++) {
        const name = `blocked${round}`;
        await edge.call("POST", inApps("configmaps"), { metadata: { name } });
        const repo = await repoOf(name).create({ templates: SETTINGS(name) });
        const finding = await repo.find("rollout-stalled/helm-error");
        expect(finding.message).toEndWith("Fleet does not try again.");
        const early = await site.user.run("heal", ...repo.target, "--allow=redeploy", "--yes", "-ojson");
        expect(stepsOf(early.json)).toEqual(["redeploy failed"]);
        await repo.follow(finding, { only: /^kubectl get/ });
        await edge.call("DELETE", inApps(`configmaps/${name}`));
        await repo.follow(finding, { only: /redeploy/ });
        await repo.expectCured();
      }
    },
  );

  cure("an object in the way is taken over", ["rollout-stalled/helm-error:not-owned"], async () => {
    await edge.call("POST", inApps("configmaps"), { metadata: { name: "taken" } });
    const repo = await repoOf("taken").create({ templates: SETTINGS("taken") });
    await repo.follow(await repo.find("rollout-stalled/helm-error"), { only: /takeOwnership/ });
    await repo.expectCured();
  });

  test(
    "watch mode redeploys once while the cause stands",
    async () => {
      await edge.call("POST", inApps("configmaps"), { metadata: { name: "once" } });
      const repo = await repoOf("once").create({ templates: SETTINGS("once") });
      await repo.find("rollout-stalled/helm-error");
      for (const awaited of ["outcome=(pending|failed)", "it was tried once"]) {
        const watcher = site.user.start("heal", "--watch", "--yes", "--allow=redeploy", ...repo.target);
        await eventually(() => new RegExp(awaited).test(watcher.output.stderr), awaited, 90_000).finally(() =>
          watcher.child.kill(),
        );
        expect((await watcher.finished).stderr.match(/outcome=pending/g)?.length ?? 0).toBeLessThan(
          awaited.includes("once") ? 1 : 2,
        );
      }
      await management.call("DELETE", pathOf(git.repo("once")));
    },
    LIMIT_MS,
  );

  cure("an object with an immutable field is deleted", ["rollout-stalled/helm-error:immutable"], async () => {
    const frozen = (mode: string) =>
      manifest("v1", "ConfigMap", "frozen", { immutable: true, data: { mode } });
    const repo = await repoOf("frozen").deploy({ templates: { frozen: frozen("a") } });
    await repo.template("frozen", frozen("b"));
    await repo.follow(await repo.find("rollout-stalled/helm-error", "--downstream"), { only: /^kubectl/ });
    await repo.expectCured();
  });

  cure(
    "a StatefulSet is deleted without its Pods, and redeployed",
    ["rollout-stalled/helm-error:immutable"],
    async () => {
      const set = (serviceName: string) =>
        manifest("apps/v1", "StatefulSet", "db", {
          spec: {
            replicas: 0,
            serviceName,
            selector: { matchLabels: { app: "db" } },
            template: podTemplate("db"),
          },
        });
      const markReady = () =>
        eventually(
          () =>
            edge.call("PATCH", "/apis/apps/v1/namespaces/apps/statefulsets/db/status", {
              status: { observedGeneration: 1, replicas: 0 },
            }),
          "it is there",
        );
      const repo = await repoOf("stateful").create({ templates: { set: set("a") } });
      await markReady();
      await untilSound(site.user, repo.target);
      await repo.template("set", set("b"));
      await repo.follow(await repo.find("rollout-stalled/helm-error"), { only: /^kubectl/ });
      await markReady();
      await repo.expectCured();
    },
  );

  cure(
    "targetNamespace gives way to defaultNamespace",
    ["rollout-stalled/helm-error:cluster-scoped"],
    async () => {
      const role = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "fenced");
      const repo = await repoOf("fenced").create({
        fleetYaml: { defaultNamespace: "other" },
        templates: { role },
        spec: { targetNamespace: "apps" },
      });
      await repo.follow(await repo.find("rollout-stalled/helm-error"));
      await repo.expectCured();
    },
  );

  cure("a source of values is created", ["rollout-stalled/helm-error:configmap-missing"], async () => {
    const valuesFrom = [{ configMapKeyRef: { name: "site-values", namespace: "apps", key: "values.yaml" } }];
    const repo = await repoOf("sourced").create({ fleetYaml: { helm: { valuesFrom } } });
    const finding = await repo.find("rollout-stalled/helm-error");
    const file = `${scratchFolder()}/values.yaml`;
    await Bun.write(file, "site: north\n");
    await repo.follow(finding, { fill: { VALUES_FILE: file } });
    await repo.expectCured({ site: "north" });
  });

  cure("a Bundle waits for the one with its CRD", ["rollout-stalled/helm-error:kind-missing"], async () => {
    const repo = await repoOf("custom").create({
      templates: { widget: manifest("example.com/v1", "Widget", "one") },
    });
    const finding = await repo.find("rollout-stalled/helm-error");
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
    await fleet.commit("widgets", {
      files: {
        "crd.yaml": manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", {
          spec,
        }),
      },
    });
    await repo.follow(finding, { fill: { CRD_BUNDLE: "widgets" } });
    await repo.expectCured();
  });

  cure(
    "a chart's own error is said, masked, and a commit cures it",
    ["rollout-stalled/helm-error:chart-fails"],
    async () => {
      const broken = '{{ fail (printf "replicas must be set, and not %s" .Values.password) }}';
      const repo = await repoOf("broken").create({
        fleetYaml: { helm: { values: { password: "made-up-otter4" } } },
        templates: { broken },
      });
      const finding = await repo.find("rollout-stalled/helm-error");
      expect(finding.message).toContain("templates/broken.yaml:1");
      expect(finding.message).toContain("must be set, and not ***");
      await repo.template("broken", null);
      await repo.follow(finding, { only: /wait/ });
      await repo.expectCured();
    },
  );

  cure(
    "values that break the chart's schema are named by their path, and a commit cures them",
    ["rollout-stalled/helm-error:values-schema"],
    async () => {
      const schema = JSON.stringify({ properties: { token: { pattern: "^a" } } });
      const repo = await repoOf("checked").create({
        fleetYaml: { helm: { values: { token: "made-up-otter4" } } },
        files: { "app/chart/values.schema.json": schema },
      });
      const finding = await repo.find("rollout-stalled/helm-error");
      expect(finding.message).toContain("at '/token': *** does not match pattern");
      await repo.merge({ helm: { values: { token: "a" } } });
      await repo.follow(finding, { only: /wait/ });
      await repo.expectCured();
    },
  );

  cure(
    "the history of a release that was uninstalled by hand is deleted",
    ["rollout-stalled/helm-error:none-deployed"],
    async () => {
      for (let round = 0; round < ROUNDS; round++) {
        const repo = await repoOf(`history${round}`).deploy();
        await site.shell(`helm uninstall ${repo.bundle} --keep-history -n apps --kube-context edge-1`);
        await repo.merge({ helm: { values: { replicas: 2 } } });
        await repo.follow(await repo.find("rollout-stalled/helm-error"), { only: /delete secrets/ });
        await repo.expectCured();
      }
    },
  );

  cure(
    "a namespace that is being deleted is named, and the release follows once it is gone",
    ["rollout-stalled/helm-error:namespace-terminating"],
    async () => {
      const path = "/api/v1/namespaces/leaving";
      await edge.call("POST", "/api/v1/namespaces", { metadata: { name: "leaving" } });
      await edge.call("DELETE", path);
      const repo = await repoOf("leaving").create({ fleetYaml: { defaultNamespace: "leaving" } });
      await repo.follow(await repo.find("rollout-stalled/helm-error"), {
        only: /describe namespace\/leaving/,
      });
      await edge.call("PUT", `${path}/finalize`, { metadata: { name: "leaving" }, spec: { finalizers: [] } });
      await untilSound(site.user, repo.target);
      await management.call("DELETE", pathOf(git.repo("leaving")));
    },
  );

  cure(
    "an upgrade that loops on a conflict is ended",
    ["rollout-stalled/field-conflict:conflict"],
    async () => {
      const repo = await repoOf("looping").deploy({ templates: SETTINGS("looping") });
      await editByHand("looping");
      await repo.merge({ helm: { values: { replicas: 2 } } });
      await repo.follow(await repo.find("rollout-stalled/field-conflict", "--downstream"));
      await repo.expectCured();
    },
    { isSkipped: !site.hasHelm4 },
  );

  cure(
    "a login for Git is made, and a wrong one replaced",
    ["rollout-stalled/git-unreachable:login"],
    async () => {
      const login = `Basic ${base64("ci:made-up-otter4")}`;
      git.intercept = ({ url, headers }) =>
        url.includes("/private") && headers.get("authorization") !== login
          ? new Response("", { status: 401 })
          : undefined;
      const repo = await repoOf("private").create();
      await repo.follow(await repo.find("rollout-stalled/git-unreachable"), {
        fill: { USER: "ci", PASSWORD: "wrong" },
      });
      await repo.follow(await repo.find("rollout-stalled/git-unreachable"), {
        fill: { USER: "ci", PASSWORD: "made-up-otter4" },
      });
      await untilSound(site.user, repo.target);
      await management.call("DELETE", `/api/v1/namespaces/${WORKSPACE}/secrets/private-git`);
      await repo.follow(
        await repo
          .find("rollout-stalled/git-unreachable")
          .catch(() => repo.find("rollout-stalled/not-accepted")),
        { fill: { USER: "ci", PASSWORD: "made-up-otter4" } },
      );
      await repo.expectCured();
    },
  );

  cure(
    "a branch and a path that do not exist are corrected",
    ["rollout-stalled/git-unreachable:revision-missing", "rollout-stalled/commit-not-applied:no-resources"],
    async () => {
      const repo = await repoOf("astray").create({ spec: { branch: "mian", paths: ["ap"] } });
      await repo.follow(await repo.find("rollout-stalled/git-unreachable"), { fill: { BRANCH: "master" } });
      const finding = await repo.failedJob();
      // Another run would fail in the same way, and the edit starts a job by itself.
      expect(finding.repair).toBeNull();
      await repo.follow(finding, { only: /edit/, editor: "s/- ap$/- app/" });
      await repo.expectCured();
    },
  );

  const remoteChart = (url: string, version = "1.0.0") => ({
    fleetYaml: { helm: { repo: url, chart: "shop", version } },
  });

  cure(
    "a job that failed while the chart repository was down is run again",
    ["rollout-stalled/commit-not-applied"],
    async () => {
      using charts = await serveCharts();
      for (let round = 0; round < ROUNDS; round++) {
        charts.intercept = () => new Response("", { status: 503 });
        const repo = await repoOf(`outage${round}`).create(remoteChart(charts.url));
        const finding = await repo.failedJob();
        expect(finding.message).toContain(new URL(charts.url).host);
        const early = await site.user.run("heal", ...repo.target, "--allow=force-sync", "--yes", "-ojson");
        expect(stepsOf(early.json)).toEqual(["force-sync failed"]);
        charts.intercept = undefined;
        await repo.follow(finding, { only: /force-sync/ });
        await repo.expectCured();
      }
    },
  );

  cure(
    "a chart repository's Secret is given the CA that it lacks",
    ["rollout-stalled/commit-not-applied:certificate"],
    async () => {
      using charts = await serveCharts({ hasTls: true });
      await site.shell(`kubectl create secret generic charts -n ${WORKSPACE}`);
      const spec = { helmSecretName: "charts", helmRepoURLRegex: `^${charts.url}` };
      const repo = await repoOf("retrusted").create({ ...remoteChart(charts.url), spec });
      await repo.follow(await repo.failedJob(), { fill: { BASE64_OF_CA_FILE: base64(charts.ca) } });
      await repo.expectCured();
    },
  );

  cure("a Git server's CA is given", ["rollout-stalled/git-unreachable:certificate"], async () => {
    using front = await serveCharts({ hasTls: true });
    front.intercept = (request) => git.serve(request);
    const repo = await repoOf("secured").create({ spec: { repo: `${front.url}/secured` } });
    await repo.follow(await repo.find("rollout-stalled/git-unreachable"), {
      fill: { BASE64_OF_CA_FILE: base64(front.ca) },
    });
    await repo.expectCured();
  });

  cure(
    "the host's key goes into the workspace's default Secret, where that has the login",
    ["rollout-stalled/git-unreachable:host-key"],
    async () => {
      using ssh = await serveSsh();
      const secret = `gitcredential -n ${WORKSPACE}`;
      const contents = `--type=kubernetes.io/ssh-auth --from-file=ssh-privatekey=${ssh.keyFile("right")}`;
      await site.shell(`kubectl create secret generic ${secret} ${contents}`);
      try {
        const repo = await repoOf("shared").create({ spec: { repo: ssh.url + git.folderOf("shared") } });
        await repo.follow(await repo.find("rollout-stalled/git-unreachable"), {
          fill: { BASE64_OF_KNOWN_HOSTS_FILE: base64(ssh.knownHosts) },
        });
        await repo.expectCured();
      } finally {
        await site.shell(`kubectl delete secret ${secret}`);
      }
    },
    { isSkipped: !SSHD },
  );

  cure(
    "over SSH, Fleet is given a Secret of the right type, the host's key, and a key that may read",
    [
      "rollout-stalled/git-unreachable:login-kind",
      "rollout-stalled/git-unreachable:host-key",
      "rollout-stalled/git-unreachable:login",
    ],
    async () => {
      using ssh = await serveSsh();
      await site.shell(
        `kubectl create secret generic basic -n ${WORKSPACE} --type=kubernetes.io/basic-auth --from-literal=username=a --from-literal=password=b`,
      );
      const repo = await repoOf("keyed").create({ spec: { repo: ssh.url + git.folderOf("keyed") } });
      const failing = (reason: string) => {
        let last: string;
        return eventually(async () => {
          const finding = await repo.find("rollout-stalled/git-unreachable");
          last = finding.message;
          return last.includes(reason) && finding;
        }, reason).catch(() => expect(last).toContain(reason));
      };
      expect((await failing("no SSH key")).next[0].command).toContain("--type=kubernetes.io/ssh-auth");
      await management.call("PATCH", pathOf(git.repo("keyed")), { spec: { clientSecretName: "basic" } });
      await repo.follow(await failing("type does not suit"), { fill: { KEY_FILE: ssh.keyFile("wrong") } });
      await repo.follow(await failing("host key"), {
        fill: { BASE64_OF_KNOWN_HOSTS_FILE: base64(ssh.knownHosts) },
      });
      const key = await Bun.file(ssh.keyFile("right")).text();
      await repo.follow(await failing("login is refused"), { fill: { BASE64_OF_KEY_FILE: base64(key) } });
      await repo.expectCured();
    },
    { isSkipped: !SSHD },
  );

  cure(
    "a chart repository's CA and a chart's version are given",
    ["rollout-stalled/commit-not-applied:certificate", "rollout-stalled/commit-not-applied:chart-version"],
    async () => {
      using charts = await serveCharts({ hasTls: true });
      const repo = await repoOf("trusted").create(remoteChart(charts.url, "9.9.9"));
      const file = `${scratchFolder()}/ca.pem`;
      await Bun.write(file, charts.ca);
      await repo.follow(await repo.failedJob(), {
        only: /secret|patch/,
        fill: { CA_FILE: file },
      });
      const finding = await eventually(async () => {
        const found = await repo.failedJob();
        return found.message.includes("no chart version") && found;
      }, "the version is refused");
      await repo.follow(finding, { only: /version/, fill: { VERSION: "1.0.0" } });
      await repo.expectCured();
    },
  );

  cure("a Bundle that was deleted is made again", ["gitrepo-bundle-missing"], async () => {
    const files = chartFiles("deleted-db", { helm: { values: {} } }, "db/");
    const repo = await repoOf("deleted").deploy({ files, spec: { paths: ["app", "db"] } });
    for (let round = 0; round < ROUNDS; round++)
      for (const names of [["deleted-db"], ["deleted-db", "deleted-app"]]) {
        await fleet.kubectl("delete", "bundles", "-n", WORKSPACE, ...names);
        const finding = await repo.find("gitrepo-bundle-missing");
        expect(finding.severity).toBe(names.length === 2 ? "error" : "warning");
        await repo.follow(finding, { only: /force-sync/ });
        await untilSound(site.user, repo.target);
      }
    await repo.expectCured();
  });

  /** Any pass of Fleet's cures these too, so wait until the Cluster's summary, which starts one, has caught up. */
  const untilQuiet = () => Bun.sleep(20_000);

  async function expectNudge(finding) {
    const { next } = finding;
    const { json } = await site.user.run(...next[0].command.split(" ").slice(2), "--yes", "-ojson");
    expect(stepsOf(json)).toEqual(["nudge healed"]);
    noteFollowed(finding);
  }

  cure("a nudge puts a deployment's labels back", ["labels-out-of-sync"], async () => {
    const repo = await repoOf("labelled").deploy();
    const deployment = fleet.deployment(repo.bundle);
    await untilQuiet();
    for (let round = 0; round < ROUNDS; round++) {
      await management.call("PATCH", pathOf(deployment), { metadata: { labels: { stray: "label" } } });
      await expectNudge(await findingNamed(site.user, "labels-out-of-sync", repo.target));
      expect((await stateOf(management, deployment)).metadata.labels.stray).toBeUndefined();
    }
    await repo.expectCured();
  });

  cure(
    "a nudge has Fleet take up a Bundle that it has missed",
    ["rollout-stalled/bundle-not-reconciled"],
    async () => {
      const repo = await repoOf("missed").deploy();
      const status = { observedGeneration: 0 };
      await untilQuiet();
      await management.call("PATCH", `${pathOf(fleet.bundle(repo.bundle))}/status`, { status });
      await expectNudge(await findingNamed(site.user, "rollout-stalled/bundle-not-reconciled", repo.target));
      await repo.expectCured();
    },
  );

  cure("a nudge has Fleet store a Content again", ["rollout-stalled/content-missing"], async () => {
    const repo = await repoOf("unstored").deploy();
    const contentOf = async () =>
      (await stateOf(management, fleet.deployment(repo.bundle))).spec.deploymentID.split(":")[0];
    const before = await contentOf();
    // The agent's error would start a pass too.
    fleet.agent.kill("SIGSTOP");
    try {
      await repo.template("note", "# changed");
      await eventually(async () => (await contentOf()) !== before, "the commit has arrived");
      await untilQuiet();
      const path = `/apis/${API}/contents/${await contentOf()}`;
      await management.call("PATCH", path, { metadata: { finalizers: null } });
      await management.call("DELETE", path);
      await expectNudge(await findingNamed(site.user, "rollout-stalled/content-missing", repo.target));
    } finally {
      fleet.agent.kill("SIGCONT");
    }
    await repo.expectCured();
  });

  cure(
    "a job that hangs is not taken for done, and the printed command finds its Pod",
    ["gitrepo-bundle-missing", "rollout-stalled/commit-not-applied"],
    async () => {
      let job: { metadata: { name: string } };
      const repo = repoOf("hanging");
      const rounds = [
        [() => repo.create(), "gitrepo-bundle-missing"],
        [() => repo.merge({ helm: { values: { replicas: 2 } } }), "rollout-stalled/commit-not-applied"],
      ] as const;
      for (const [change, name] of rounds) {
        job = undefined;
        git.hangs = (one) => {
          job = one;
          return true;
        };
        await change();
        await eventually(() => job, "the job has started");
        const finding = await eventually(async () => {
          const found = await repo.find(name);
          return /or (the job has not finished|is still running)/.test(found.message) && found;
        }, "Fleet calls the job Current");
        expect(finding.next[0].command).toContain(`describe pods -l job-name=${job.metadata.name} `);
        await repo.follow(finding, { only: /describe/ });
        git.hangs = undefined;
        await git.runJob(job);
        await untilSound(site.user, repo.target);
      }
      await repo.expectCured();
    },
  );

  // From v0.15.3 Fleet looks again by itself.
  cure(
    "a webhook that was lost is made up for",
    ["rollout-stalled/webhook-lost"],
    async () => {
      const repo = await repoOf("hooked").deploy({ spec: { disablePolling: true } });
      for (let round = 0; round < ROUNDS; round++) {
        const stale = await fetch(`${git.url}hooked/info/refs?service=git-upload-pack`);
        const body = await stale.bytes();
        git.intercept = ({ url }) =>
          url.includes("/hooked/info") ? new Response(body, { headers: stale.headers }) : undefined;
        const webhookCommit = await repo.merge({ helm: { values: { replicas: round + 10 } } });
        await management.call("PATCH", `${pathOf(git.repo("hooked"))}/status`, { status: { webhookCommit } });
        const finding = await repo.find("rollout-stalled/webhook-lost");
        git.intercept = undefined;
        await repo.follow(finding, { only: round === ROUNDS - 1 ? /./ : /force-sync/ });
        await fleet.untilDeployed(repo.bundle, { replicas: round + 10 });
      }
      await management.call("PATCH", pathOf(git.repo("hooked")), { spec: { pollingInterval: "1s" } });
      await management.call("PATCH", `${pathOf(git.repo("hooked"))}/status`, {
        status: { webhookCommit: null },
      });
      await repo.expectCured();
    },
    { isSkipped: site.hasHelm4 },
  );

  cure(
    "a cluster is given the label that a template reads",
    ["rollout-stalled/template-error:cluster-key-missing"],
    async () => {
      const repo = await repoOf("zoned").create({
        fleetYaml: { helm: { values: { zone: "${ .ClusterLabels.zone }" } } },
      });
      await repo.follow(await repo.find("rollout-stalled/template-error"), {
        only: /label/,
        fill: { VALUE: "north" },
      });
      await repo.expectCured({ zone: "north" });
    },
  );

  cure("a random value is replaced", ["rollout-stalled/random-values"], async () => {
    const repo = await repoOf("random").create({ fleetYaml: { helm: { values: { id: "${ uuidv4 }" } } } });
    const finding = await repo.find("rollout-stalled/random-values");
    await repo.merge({ helm: { values: { id: "fixed" } } });
    // In v0.13 the last new ID can purge the Content too.
    await untilSound(site.user, repo.target, { limitMs: 30_000 }).catch(async () =>
      repo.follow(await findingNamed(site.user, "rollout-stalled/content-missing", repo.target)),
    );
    await untilSound(site.user, repo.target);
    await repo.follow(finding);
    await repo.expectCured();
  });

  cure(
    "a dependency that is missing, or waits in turn, is dropped",
    ["rollout-stalled/dependency-cycle"],
    async () => {
      const repo = await repoOf("needy").create({ fleetYaml: { dependsOn: [{ name: "needy-db" }] } });
      const missing = await repo.find("rollout-stalled/dependency-missing");
      await fleet.commit("needy-db", { values: {}, fleetYaml: { dependsOn: [{ name: "needy-app" }] } });
      const cycle = await repo.find("rollout-stalled/dependency-cycle");
      expect(cycle.next[0].edit).toEqual(missing.next[0].edit);
      await repo.follow(cycle);
      await repo.expectCured();
    },
  );

  cure(
    "a dependency with a missing object is redeployed",
    ["rollout-stalled/dependency-not-ready"],
    async () => {
      const base = await repoOf("base").deploy({ templates: SETTINGS("base") });
      await fleet.deleteByHand(inApps("configmaps/base"));
      await base.find("deployment-modified");
      const repo = await repoOf("top").create({ fleetYaml: { dependsOn: [{ name: base.bundle }] } });
      await repo.follow(await repo.find("rollout-stalled/dependency-not-ready"), { only: /redeploy/ });
      await repo.expectCured();
    },
  );

  cure("what is not ready is described, and a commit cures it", ["deployment-not-ready"], async () => {
    const web = manifest("apps/v1", "Deployment", "web", {
      spec: { selector: { matchLabels: { app: "web" } }, template: podTemplate("web") },
    });
    const repo = await repoOf("unready").create({ templates: { web } });
    await untilUnready(repo.bundle);
    const finding = await repo.find("deployment-not-ready");
    await repo.follow(finding, { only: /describe/ });
    await repo.template("web", null);
    await repo.follow(finding, { only: /wait/ });
    await repo.expectCured();
  });

  cure("an object that two Bundles have installed is left to one", ["resource-overlap"], async () => {
    const first = await repoOf("first").deploy({ templates: SETTINGS("shared") });
    const { uid } = (await edge.call("GET", inApps("configmaps/shared"))).metadata;
    // An upgrade takes an object over without being asked to.
    const second = await repoOf("second").deploy();
    await second.template("settings", SETTINGS("shared").settings);
    const finding = await findingNamed(site.user, "resource-overlap", ["cluster/edge-1"]);
    await first.follow(finding, { only: /keepResources|wait/ });
    await management.call("DELETE", pathOf(git.repo("first")));
    await eventually(
      async () => (await fleet.releaseRecords(first.bundle)).length === 0,
      "the first is gone",
    );
    await second.follow(finding, { only: /takeOwnership/ });
    expect((await edge.call("GET", inApps("configmaps/shared"))).metadata.uid).toBe(uid);
    await second.expectCured();
  });

  cure(
    "a shadowed customization is applied with AllMatches",
    ["customization-shadowed"],
    async () => {
      const targetCustomizations = ["one", "two"].map((name) => ({
        name,
        clusterName: "edge-1",
        helm: { values: { [name]: true } },
      }));
      const repo = await repoOf("shadowed").create({ fleetYaml: { targetCustomizations } });
      await repo.follow(await repo.find("customization-shadowed"));
      await repo.expectCured({ one: true, two: true });
    },
    { isSkipped: !site.hasHelm4 },
  );

  cure(
    "a Bundle is given an account that the Policy allows",
    ["rollout-stalled/bundle-error"],
    async () => {
      const policy = {
        apiVersion: API,
        kind: "Policy",
        metadata: { name: "only", namespace: WORKSPACE },
        allowedServiceAccounts: ["fleet-default"],
      };
      await load(management, [policy]);
      await fleet.commit("policed", { values: {}, fleetYaml: { serviceAccount: "other" } }).catch(() => {});
      const finding = await findingNamed(site.user, "rollout-stalled/bundle-error", [
        "bundle/policed",
      ]).finally(() => management.call("DELETE", pathOf(policy)));
      await load(management, [policy]);
      const commit = ({ yaml }) =>
        fleet.commit("policed", { values: { replicas: 5 }, fleetYaml: parseYaml(yaml) });
      await follow(site.user, finding, { commit, fill: { ACCOUNT: "fleet-default" } });
      // The agent can only impersonate an account from inside a Pod, so the test ends at the deployment.
      const { spec } = await eventually(
        () => management.call("GET", pathOf(fleet.deployment("policed"))),
        "Fleet has made the deployment",
      ).finally(() => management.call("DELETE", pathOf(policy)));
      expect(spec.options.serviceAccount).toBe("fleet-default");
      await management.call("DELETE", pathOf(fleet.bundle("policed")));
    },
    { isSkipped: !site.hasHelm4 },
  );

  cure("a long pause is ended", ["long-pause"], async () => {
    const repo = await repoOf("resting").deploy();
    await management.call("PATCH", pathOf(git.repo("resting")), { spec: { paused: true } });
    await eventually(
      async () => (await management.call("GET", pathOf(fleet.bundle(repo.bundle)))).spec.paused,
      "it is paused",
    );
    const file = `${scratchFolder()}/snapshot.json`;
    await Bun.write(file, (await site.user.run("snapshot", ...repo.target)).stdout);
    await repo.follow(
      await findingNamed(site.user, "long-pause", [
        "-f",
        file,
        "--now",
        new Date(Date.now() + 3 * 86_400_000).toISOString(),
      ]),
    );
    await repo.expectCured();
  });

  cure("a shard that is not installed is taken off", ["rollout-stalled/no-controller"], async () => {
    await fleet.commit("sharded", { values: {}, flags: ["--label", "fleet.cattle.io/shard-ref=blue"] });
    await follow(
      site.user,
      await findingNamed(site.user, "rollout-stalled/no-controller", ["bundle/sharded"]),
      { only: /label/ },
    );
    await untilSound(site.user, ["bundle/sharded"]);
    await fleet.commit("sharded", { values: { replicas: 5 } });
    await fleet.untilDeployed("sharded", { replicas: 5 });
  });

  cure("a finalizer that is not Fleet's is taken off", ["bundle-stuck-deleting"], async () => {
    await fleet.commit("held", { values: {} });
    await fleet.untilDeployed("held", {});
    await fleet.kubectl(
      "patch",
      "bundle/held",
      "-n",
      WORKSPACE,
      "--type=json",
      "-p",
      '[{"op":"add","path":"/metadata/finalizers/-","value":"example.com/gone"}]',
    );
    await management.call("DELETE", pathOf(fleet.bundle("held")));
    await Bun.sleep(3000);
    await follow(site.user, await findingNamed(site.user, "bundle-stuck-deleting", ["bundle/held"]));
    await fleet.commit("held", { values: { replicas: 5 } });
    await fleet.untilDeployed("held", { replicas: 5 });
  });

  cure(
    "a HelmOp gets a version, a login and comparePatches",
    [
      "rollout-stalled/not-accepted:chart-version",
      "deployment-modified",
      ...(site.hasHelm4 ? ["rollout-stalled/chart-repo-unreachable:login"] : []),
    ],
    async () => {
      using charts = await serveCharts();
      const helmOp = { apiVersion: API, kind: "HelmOp", metadata: { name: "remote", namespace: WORKSPACE } };
      const helm = { repo: charts.url, chart: "shop", version: "9.x", values: { replicas: 1 } };
      await load(management, [
        {
          ...helmOp,
          spec: {
            defaultNamespace: "apps",
            helm,
            pollingInterval: "2s",
            targets: [{ clusterName: "edge-1" }],
          },
        },
      ]);
      const target = ["helmop/remote", "-n", WORKSPACE];
      await follow(site.user, await findingNamed(site.user, "rollout-stalled/not-accepted", target), {
        fill: { VERSION: "1.x" },
      });
      await untilSound(site.user, target);
      charts.intercept = ({ headers }) =>
        headers.get("authorization") ? undefined : new Response("", { status: 401 });
      // Fleet v0.13 may report it in the Accepted condition instead.
      const refusal = fleet.release.startsWith("v0.13")
        ? await findingNamed(site.user, "rollout-stalled", target)
        : await findingNamed(site.user, "rollout-stalled/chart-repo-unreachable", target);
      await follow(site.user, refusal);
      await untilSound(site.user, target);
      await edge.call("PATCH", inApps("configmaps/remote"), {
        metadata: { labels: { "app.kubernetes.io/managed-by": "Helm" } },
        data: { values: '{"replicas":5}' },
      });
      await follow(site.user, await findingNamed(site.user, "deployment-modified", target), {
        only: /comparePatches/,
      });
      await untilSound(site.user, target);
      await management.call("PATCH", pathOf(helmOp), { spec: { helm: { values: { replicas: 5 } } } });
      expect((await site.user.run("wait", ...target, "--timeout=90s")).code).toBe(0);
      await management.call("DELETE", pathOf(helmOp));
    },
  );

  cure(
    "a canary that is not ready holds the rollout, until a commit cures it",
    ["rollout-stalled/partition-held"],
    async () => {
      const web = manifest("apps/v1", "Deployment", "canary", {
        spec: { selector: { matchLabels: { app: "web" } }, template: podTemplate("web") },
      });
      const partitions = ["edge-1", "edge-2"].map((name) => ({ name, clusterName: name, maxUnavailable: 0 }));
      const targets = ["edge-1", "edge-2"].map((clusterName) => ({ clusterName }));
      const repo = await repoOf("canary").create({
        fleetYaml: { rolloutStrategy: { partitions } },
        templates: { web },
        spec: { targets },
      });
      await untilUnready(repo.bundle);
      await repo.follow(await repo.find("rollout-stalled/partition-held"), { only: /describe/ });
      await repo.template("web", null);
      await eventually(
        () => management.call("GET", pathOf(fleet.deployment(repo.bundle, "edge-2"))),
        "the rollout goes on",
      );
      await management.call("PATCH", pathOf(git.repo("canary")), { spec: { targets: targets.slice(0, 1) } });
      await repo.merge({ rolloutStrategy: { partitions: [] } });
      await repo.expectCured();
    },
  );

  cure("a maxUnavailable of 0 is raised", ["rollout-stalled/max-unavailable-zero"], async () => {
    const repo = await repoOf("zero").deploy({ fleetYaml: { rolloutStrategy: { maxUnavailable: 0 } } });
    await repo.merge({ helm: { values: { replicas: 2 } } });
    await repo.follow(await repo.find("rollout-stalled/max-unavailable-zero"));
    await fleet.untilDeployed(repo.bundle, { replicas: 2 });
    await repo.expectCured();
  });

  cure("targets that select no cluster are corrected", ["no-cluster-targeted"], async () => {
    const repo = await repoOf("aimless").create({ spec: { targets: [{ clusterName: "egde-1" }] } });
    await repo.follow(await repo.find("no-cluster-targeted"), { editor: "s/egde/edge/" });
    await fleet.untilDeployed(repo.bundle, { replicas: 1 });
    await repo.expectCured();
  });

  cure("a HelmOp with a Bundle's name is made again under another", ["bundle-name-clash"], async () => {
    using charts = await serveCharts();
    const repo = await repoOf("clash").deploy();
    const helmOp = (name: string) => ({
      apiVersion: API,
      kind: "HelmOp",
      metadata: { name, namespace: WORKSPACE },
    });
    const spec = {
      defaultNamespace: "apps",
      helm: { repo: charts.url, chart: "shop", version: "1.0.0" },
      targets: [{ clusterName: "edge-1" }],
    };
    await load(management, [{ ...helmOp(repo.bundle), spec }]);
    const finding = await findingNamed(site.user, "bundle-name-clash", [`helmop/${repo.bundle}`]);
    const [{ command }] = finding.next;
    await load(management, [{ ...helmOp("renamed"), spec: parseYaml(await site.shell(command)).spec }]);
    noteFollowed(finding);
    await untilSound(site.user, ["helmop/renamed"]);
    await management.call("DELETE", pathOf(helmOp("renamed")));
    await repo.expectCured();
  });

  cure(
    "a renamed release keeps its name",
    ["release-name-too-long"],
    async () => {
      await git.push(
        "dotted",
        chartFiles("dotted-app", { name: "dotted.app", helm: { values: { replicas: 1 } } }, "app/"),
      );
      await git.create("dotted", { paths: ["app"] });
      await eventually(() => fleet.deployedValues("dotted-app"), "it is installed");
      const repo = repoOf("dotted");
      await eventually(
        async () => (await management.call("GET", pathOf(fleet.deployment("dotted.app")))).status.release,
        "it has a release",
      );
      const commit = ({ yaml }) => repo.merge(parseYaml(yaml));
      await repo.follow(await findingNamed(site.user, "release-name-too-long", repo.target), { commit });
      await repo.expectCured();
    },
    { isSkipped: site.hasHelm4 },
  );

  // Later releases go on by themselves.
  cure(
    "an error that outlasts its cause is nudged away",
    ["rollout-stalled/stale-error"],
    async () => {
      const repo = await repoOf("stale").deploy();
      const { secret } = await stateOf(management, fleet.deployment(repo.bundle));
      await corrupt(management, fleet.deployment(repo.bundle));
      await fleet.touch(fleet.bundle(repo.bundle));
      const isStopped = async () =>
        JSON.stringify((await management.call("GET", pathOf(fleet.bundle(repo.bundle)))).status).includes(
          "hash mismatch",
        );
      await eventually(isStopped, "Fleet has stopped");
      await Bun.sleep(3000);
      await management.call("PATCH", pathOf(secretOf(secret)), { data: secret.data });
      await repo.follow(await findingNamed(site.user, "rollout-stalled/stale-error", repo.target));
      await repo.expectCured();
    },
    { isSkipped: site.hasHelm4 },
  );

  const ofValues = {
    "live-values-stale": async (name: string) => {
      await management.call("PATCH", pathOf(secretOf(fleet.deployment(name))), {
        data: { values: base64("{}") },
      });
      const { live, staged } = await stateOf(management, fleet.deployment(name));
      await management.call("PATCH", pathOf(fleet.deployment(name)), {
        spec: { valuesHash: sha256(live + staged) },
      });
    },
    "options-secret-orphaned": async (name: string) => {
      const { secret } = await stateOf(management, fleet.deployment(name));
      const ownerReferences = secret.metadata.ownerReferences.map((owner) => ({
        ...owner,
        uid: "before-the-restore",
      }));
      await management.call("PATCH", pathOf(secretOf(secret)), { metadata: { ownerReferences } });
    },
    "options-hash-mismatch": (name: string) => corrupt(management, fleet.deployment(name)),
    "options-secret-missing": (name: string) =>
      management.call("DELETE", pathOf(secretOf(fleet.deployment(name)))),
    "live-values-lost": (name: string) => fleet.loseValues(name),
    "bundle-values-missing": (name: string) =>
      management.call("DELETE", pathOf(secretOf(fleet.bundle(name)))),
    "bundle-values-mismatch": (name: string) =>
      management.call("PATCH", pathOf(secretOf(fleet.bundle(name))), {
        data: { "values.yaml": base64("{}") },
      }),
  };
  for (const [code, bringAbout] of Object.entries(ofValues))
    cure(`${code} is healed as printed`, [code], async () => {
      const repo = await repoOf(code).deploy();
      await Bun.sleep(2000);
      await bringAbout(repo.bundle);
      await repo.follow(await findingNamed(site.user, code, [...repo.target, "--downstream"]), {
        only: /heal/,
      });
      await repo.expectCured();
    });
});
