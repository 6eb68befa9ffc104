// Errors of the real agent and Git job. Each is recognised, its cure is followed, and the next commit must arrive.

import { expect } from "bun:test";
import { scratchFolder } from "../support/binary.ts";
import { serveCharts } from "../support/chart-repo.ts";
import { untilSound } from "../support/cures.ts";
import { cure } from "../support/declared-cures.ts";
import { finishJob } from "../support/jobs.ts";
import { base64, ensureNamespace, load, pathOf } from "../support/objects.ts";
import { WORKSPACE } from "../support/real-fleet.ts";
import { inApps, manifest, podTemplate, withRepos } from "../support/real-repos.ts";
import { describeBesideRealFleet } from "../support/real-site.ts";
import { eventually, freePort } from "../support/wait.ts";

const ofAgent = (error: string) => [`rollout-stalled/helm-error:${error}`];
const inNamespace = (namespace: string, name: string, fields = {}) =>
  manifest("v1", "ConfigMap", name, { metadata: { name, namespace, ...fields } });

describeBesideRealFleet("error-cures", (site) => {
  const { fleet, edge } = site;
  const { repoOf } = withRepos(site);

  /** The test's edit is the commit that the cure asks for, and the printed wait must then see it through. */
  const byCommit = (error: string, template: string, mention: string, options = {}) =>
    cure(`${error} is named, and a commit cures it`, ofAgent(error), async () => {
      const repo = await repoOf(error).create({ templates: { bad: template }, ...options });
      const finding = await repo.failingOn(error);
      expect(finding.message).toContain(mention);
      expect(JSON.stringify(finding)).not.toMatch(/private|48392011/);
      await repo.template("bad", null);
      await repo.follow(finding, { only: /wait/ });
      await repo.expectCured();
    });
  const withValues = (values: object) => ({ fleetYaml: { helm: { values } } });

  byCommit("nil-pointer", "# {{ .Values.tls.rejectUnauthorized }}", ".Values.tls.rejectUnauthorized");
  byCommit(
    "template-failed",
    "{{ range .Values.snmp }}{{ end }}",
    "iterate over ***",
    withValues({ snmp: "private" }),
  );
  byCommit("function-missing", "{{ toYml .Values }}", "a function does not exist");
  byCommit("yaml-syntax", "kind: [", "yaml: line");
  byCommit(
    "invalid-field",
    manifest("v1", "Service", "ports", { spec: { ports: [{ port: 1 }, { port: 2 }] } }),
    "spec.ports[1].name of Service",
  );

  cure(
    "a Secret of valuesFrom is created in its own namespace, with its key",
    ofAgent("secret-missing"),
    async () => {
      await ensureNamespace(edge, "data");
      const valuesFrom = [{ secretKeyRef: { name: "db-values", namespace: "data", key: "prod.yaml" } }];
      const repo = await repoOf("secretless").create({ fleetYaml: { helm: { valuesFrom } } });
      const file = `${scratchFolder()}/anything.txt`;
      await Bun.write(file, "site: north\n");
      await repo.follow(await repo.failingOn("secret-missing"), { fill: { VALUES_FILE: file } });
      await repo.expectCured({ site: "north" });
    },
  );

  cure("a source of values gets its key", ofAgent("source-key-missing"), async () => {
    await edge.call("POST", inApps("configmaps"), {
      metadata: { name: "keyless" },
      data: { "value.yaml": "a: b" },
    });
    const valuesFrom = [{ configMapKeyRef: { name: "keyless" } }];
    const repo = await repoOf("keyless").create({ fleetYaml: { helm: { valuesFrom } } });
    await repo.follow(await repo.failingOn("source-key-missing"), { editor: "s/value.yaml/values.yaml/" });
    await repo.expectCured({ a: "b" });
  });

  cure("a namespace is created", ofAgent("namespace-missing"), async () => {
    const repo = await repoOf("homeless").create({ templates: { away: inNamespace("billing", "away") } });
    await repo.follow(await repo.failingOn("namespace-missing"));
    await repo.expectCured();
  });

  cure("a quota is raised in the object's namespace", ofAgent("quota"), async () => {
    const amount = (count: string) => ({ "count/configmaps": count });
    const quota = { apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "few", namespace: "tight" } };
    await load(edge, [
      { ...quota, spec: { hard: amount("0") }, status: { hard: amount("0"), used: amount("0") } },
    ]);
    const repo = await repoOf("tight").create({ templates: { more: inNamespace("tight", "more") } });
    await repo.follow(await repo.failingOn("quota"), { editor: 's/"0"/"9"/' });
    // Helm 3 does not name the namespace, so the step only finds the quota. No quota controller runs here either.
    if (site.hasHelm4) expect((await edge.call("GET", pathOf(quota))).spec.hard).toEqual(amount("9"));
    await edge.call("PATCH", `${pathOf(quota)}/status`, { status: { hard: amount("9") } });
    await repo.expectCured();
  });

  cure("a webhook that is down is not taken for a timeout of Helm's", ofAgent("webhook-down"), async () => {
    const hooks = {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: "down" },
    };
    const webhook = {
      name: "down.example.com",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { url: `https://127.0.0.1:${freePort()}` },
      objectSelector: { matchLabels: { checked: "yes" } },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] }],
    };
    await load(edge, [{ ...hooks, webhooks: [webhook] }]);
    const repo = await repoOf("hooked").create({
      templates: { one: inNamespace("apps", "checked", { labels: { checked: "yes" } }) },
    });
    const finding = await repo.failingOn("webhook-down");
    expect(finding.message).toStartWith("The cluster cannot admit the release");
    await repo.follow(finding);
    await edge.call("DELETE", pathOf(hooks));
    await repo.expectCured();
  });

  cure("a timeout is raised above the one that ran out", ofAgent("wait-timeout"), async () => {
    const slow = manifest("batch/v1", "Job", "slow", {
      spec: { template: podTemplate("slow", "none", "Never") },
    });
    const helm = { timeoutSeconds: 5, waitForJobs: true };
    const repo = await repoOf("slow").create({ fleetYaml: { helm }, templates: { slow } });
    const finding = await repo.failingOn("wait-timeout");
    expect(JSON.stringify(finding.next)).toContain("longer than 5 s");
    await repo.follow(finding, { only: /get|describe|timeoutSeconds/ });
    await finishJob(edge, await edge.call("GET", "/apis/batch/v1/namespaces/apps/jobs/slow"));
    await repo.expectCured();
  });

  cure(
    "a dependency gets the name of the Bundle that is meant",
    ["rollout-stalled/dependency-missing"],
    async () => {
      await fleet.commit("platform-store", { values: {} });
      const repo = await repoOf("wanting").create({ fleetYaml: { dependsOn: [{ name: "store" }] } });
      const finding = await eventually(async () => {
        const { json } = await site.user.run("-n", WORKSPACE, "--stuck-after=0s", "-ojson");
        return json.findings.find(({ evidence }) => evidence.cause === "dependency-missing");
      }, "the dependency is missing");
      await repo.follow(finding, { only: /platform-store/ });
      await repo.expectCured();
    },
  );

  for (const helmRepoURLRegex of [undefined, "charts\\.example"])
    cure(
      `a chart login that Fleet does not send under the pattern ${helmRepoURLRegex} is let through`,
      ["rollout-stalled/commit-not-applied:login"],
      async () => {
        using charts = await serveCharts();
        charts.intercept = ({ headers }) =>
          headers.get("authorization") === `Basic ${base64("ci:right")}`
            ? undefined
            : new Response("", { status: 401 });
        const name = helmRepoURLRegex ? "unmatched" : "unsent";
        await site.shell(
          `kubectl create secret generic ${name} -n ${WORKSPACE} --from-literal=username=ci --from-literal=password=right`,
        );
        const repo = await repoOf(name).create({
          fleetYaml: { helm: { repo: charts.url, chart: "shop", version: "1.0.0" } },
          spec: { helmSecretName: name, helmRepoURLRegex },
        });
        const finding = await repo.failedJob();
        expect(JSON.stringify(finding.next)).not.toContain("PASSWORD");
        await repo.follow(finding, { only: /patch/ });
        await untilSound(site.user, repo.target);
        await repo.expectCured();
      },
    );
});
