// The metrics page, the alert rules and the dashboard, as Prometheus's own promtool reads them.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { run, scratchFolder } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { installFleet, relocated } from "../support/fleet.ts";
import { load } from "../support/objects.ts";
import { startWatcher } from "../support/watcher.ts";

const withPromtool = test.skipIf(!Bun.which("promtool") && process.env.CI !== "true");

async function promtool(args: string[], files: Record<string, string>, stdin = "") {
  const cwd = scratchFolder();
  for (const [name, text] of Object.entries(files)) await Bun.write(join(cwd, name), text);
  const { exitCode, stdout, stderr } = Bun.spawnSync(["promtool", ...args], {
    cwd,
    stdin: Buffer.from(stdin),
  });
  return exitCode === 0 ? "accepted" : `${stdout}${stderr}`;
}

const queriesOf = async () =>
  (await run(["manifests", "--dashboard"])).json.panels.flatMap(({ targets }) =>
    targets.map(({ expr }) => expr),
  );

withPromtool("each rule fires on its fault, and none on a healthy watcher", async () => {
  const rules = (await run(["manifests", "--alerts", "-n", "watch"])).stdout;
  const alerts = Bun.YAML.parse(rules).groups[0].rules;
  const steady = { fleetdoctor_backoffs_total: "0+0x90" };
  const finding = (severity: string) =>
    `fleetdoctor_faults{namespace="watch",workspace="shop",target="bundle/web",code="rollout-stalled",cause="helm-error",severity="${severity}"}`;
  const contact = 'fleetdoctor_last_contact_timestamp_seconds{resource="secrets"}';
  const routed = {
    namespace: "watch",
    workspace: "shop",
    target: "bundle/web",
    code: "rollout-stalled",
    cause: "helm-error",
  };
  const command = "kubectl fleetdoctor diagnose bundle/web -n shop";
  const summary = {
    command,
    summary: `rollout-stalled (helm-error) on bundle/web needs a person: run ${command}`,
  };
  const cases = [
    [undefined, { ...steady, [finding("error")]: "0+0x90", [contact]: "0+60x90" }],
    ["FaultRemains", { ...steady, [finding("error")]: "1+0x90" }, routed, summary],
    ["WarningRemains", { ...steady, [finding("warning")]: "1+0x90" }, routed, summary],
    ["AcceptFileBroken", { ...steady, fleetdoctor_accept_file_broken: "1+0x90" }],
    ["ObjectKeepsBreaking", { fleetdoctor_backoffs_total: "0+1x90" }],
    ["CannotRepair", { ...steady, fleetdoctor_journal_errors_total: "0+1x90" }],
    ["CannotWatch", { ...steady, [contact]: "60+0x90" }, { resource: "secrets" }],
    ["Down", { up: "0+0x90" }, { namespace: "watch" }],
  ];
  expect(cases).toHaveLength(alerts.length + 1);
  const tests = cases.map(([name, series, labels, text]) => ({
    interval: "1m",
    input_series: Object.entries(series).map(([one, values]) => ({ series: one, values })),
    alert_rule_test: alerts.map(({ alert, labels: own, annotations }) => {
      const expected = {
        exp_labels: { ...own, ...labels },
        exp_annotations: text ?? { summary: annotations.summary.replace(/\{\{.*\}\}/, "secrets") },
      };
      return {
        eval_time: "80m",
        alertname: alert,
        exp_alerts: alert === `Fleetdoctor${name}` ? [expected] : [],
      };
    }),
  }));
  const files = { "rules.yaml": rules, "tests.yaml": JSON.stringify({ rule_files: ["rules.yaml"], tests }) };
  expect(await promtool(["test", "rules", "tests.yaml"], files)).toBe("accepted");
});

withPromtool("the dashboard's queries parse", async () => {
  const rules = (await queriesOf()).map((expr, index) => ({ record: `panel${index}`, expr }));
  const files = { "rules.yaml": JSON.stringify({ groups: [{ name: "panels", rules }] }) };
  expect(await promtool(["check", "rules", "rules.yaml"], files)).toBe("accepted");
});

describeOnCluster("a watcher with findings", (cluster) => {
  test("gives their workspace and cause, and logs the next step", async () => {
    await installFleet(cluster);
    await load(cluster, [
      ...relocated("v0.16.1/stalls/template-error.json", "shop"),
      ...relocated("v0.16.1/secret-corrupted.json", "bank"),
    ]);
    using watcher = startWatcher(cluster.kubeconfig, "--dry-run");
    await watcher.untilSynced();
    const page = await watcher.metrics();
    expect(page).toContain(
      '{workspace="shop",code="rollout-stalled",cause="template-error",severity="error"} 1',
    );
    expect(page).toContain('{workspace="bank",code="options-hash-mismatch",cause="",severity="error"} 1');
    expect(watcher.log("found")).toContainEqual(
      expect.objectContaining({
        cause: "template-error",
        next: expect.stringContaining("kubectl fleetdoctor render bundle/template -n shop"),
      }),
    );
    const queries = [...(await queriesOf()), (await run(["manifests", "--alerts"])).stdout].join(" ");
    for (const name of queries.match(/fleetdoctor_\w+/g)) expect(page).toContain(`# TYPE ${name} `);
  });

  withPromtool("serves a page that promtool accepts", async () => {
    using watcher = startWatcher(cluster.kubeconfig, "--dry-run");
    await watcher.untilSynced();
    expect(await promtool(["check", "metrics"], {}, await watcher.metrics())).toBe("accepted");
  });
});
