// `preflight DIR --base` beside the Fleet commands that it cannot do without, run two at a time.

import { mkdtempDisposableSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";
import pLimit from "p-limit";
import { BINARY } from "../compile.ts";
import { API, clusterName, WORKSPACE } from "./estate.ts";
import { interleaved, measure, report, reportNumber, type Sample } from "./measure.ts";

const [CLUSTERS, CONFIGURATIONS, BUNDLES, SERVICES] = [60, 5, 100, 40];

/** Each service has three objects, so the large chart has 120. */
const TEMPLATE = `{{- $labels := dict "app" (print .Release.Name "-NAME") "version" .Chart.Version "ring" .Values.ring }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}-NAME, labels: {{ toJson $labels }}}
spec:
  selector: {matchLabels: {app: {{ $labels.app }}}}
  template:
    metadata: {labels: {{ toJson $labels }}}
    spec:
      containers:
        - name: main
          image: registry.example.com/NAME:{{ .Chart.Version }}
          env:
            {{- range until 30 }}
            - {name: SETTING_{{ . }}, value: {{ sha256sum (print .) }}}
            {{- end }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .Release.Name }}-NAME, labels: {{ toJson $labels }}}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .Release.Name }}-NAME, labels: {{ toJson $labels }}}
`;

async function writeChart(folder: string, services: number, version: string): Promise<void> {
  await Bun.write(join(folder, "fleet.yaml"), `helm: {values: {ring: '\${ .ClusterLabels.ring }'}}\n`);
  await Bun.write(join(folder, "Chart.yaml"), `apiVersion: v2\nname: app\nversion: ${version}\n`);
  for (let index = 0; index < services; index++)
    await Bun.write(join(folder, "templates", `s${index}.yaml`), TEMPLATE.replaceAll("NAME", `s${index}`));
}

export async function benchCheckout(fleetCli: string): Promise<void> {
  using scratch = mkdtempDisposableSync(join(tmpdir(), "fleetdoctor-bench-"));
  const [repo, against] = [join(scratch.path, "repo"), join(scratch.path, "estate.json")];
  for (let bundle = 0; bundle < BUNDLES; bundle++)
    await writeChart(join(repo, `app-${bundle}`), bundle ? 2 : SERVICES, "1.0.0");
  await $`git init -q -b master && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm first`.cwd(
    repo,
  );
  await writeChart(join(repo, "app-0"), SERVICES, "2.0.0");
  const clusters = Array.from({ length: CLUSTERS }, (_, index) => ({
    apiVersion: API,
    kind: "Cluster",
    metadata: {
      name: clusterName(index),
      namespace: WORKSPACE,
      labels: { ring: `ring-${index % CONFIGURATIONS}` },
    },
  }));
  const gitRepo = {
    apiVersion: API,
    kind: "GitRepo",
    metadata: { name: "shop", namespace: WORKSPACE },
    spec: { targets: [{ clusterSelector: {} }] },
  };
  writeFileSync(against, JSON.stringify({ apiVersion: "v1", kind: "List", items: [gitRepo, ...clusters] }));
  const plan = [BINARY, "preflight", repo, "--repo=shop", "--base=HEAD", "--against", against];
  const planWith = (cli: string): Promise<Sample> => measure([[...plan, "--fleet-cli", cli]]);
  const { bundles } = await $`${plan} --fleet-cli ${fleetCli} -o json`.json();
  const verdicts = Object.groupBy(bundles, ({ verdict }: { verdict: string }) => verdict);
  if (verdicts.update?.length !== 1 || verdicts.unchanged?.length !== BUNDLES - 1)
    throw new Error("the plan is wrong, so its time means nothing");
  const bare = await recorded(scratch.path, fleetCli, planWith);
  const result = await interleaved(15, {
    "preflight DIR --base": () => planWith(fleetCli),
    "its Fleet commands, two at a time": bare,
  });
  reportNumber(
    "MB at most, with two Fleet commands beside it",
    result["preflight DIR --base"].megabytes + 2 * result["its Fleet commands, two at a time"].megabytes,
  );
  reportNumber(
    "plan / Fleet commands",
    result["preflight DIR --base"].seconds / result["its Fleet commands, two at a time"].seconds,
  );
}

/** Runs the plan once with a CLI that keeps each of its inputs, and gives a job that runs those commands again. */
async function recorded(
  folder: string,
  fleetCli: string,
  planWith: (cli: string) => Promise<Sample>,
): Promise<() => Promise<Sample>> {
  const script = `#!/bin/sh
case $1 in
deploy) tee ${folder}/deploy-$$ | ${fleetCli} "$@"; exit ;;
apply) cp -r "$HOME" ${folder}/home-$$; printf '%s\\n' "$@" | sed "s|$HOME|${folder}/home-$$|" > ${folder}/apply-$$ ;;
esac
exec ${fleetCli} "$@"
`;
  writeFileSync(join(folder, "recorder"), script, { mode: 0o755 });
  await planWith(join(folder, "recorder"));
  const inputsOf = (verb: string): string[] =>
    readdirSync(folder).flatMap((name) => (name.startsWith(`${verb}-`) ? join(folder, name) : []));
  const [applies, deploys] = [inputsOf("apply"), inputsOf("deploy")];
  report("runs of fleet apply, and of fleet deploy", `${applies.length}, ${deploys.length}`);
  return async () => {
    const startedAt = performance.now();
    const ofApply = await pLimit(2).map(applies, (path) =>
      measure(
        [["env", "-C", join(folder, "repo"), fleetCli, ...readFileSync(path, "utf8").trimEnd().split("\n")]],
        { KUBECONFIG: join(path.replace("apply-", "home-"), "kubeconfig") },
      ),
    );
    const ofDeploy = await pLimit(2).map(deploys, (path) =>
      measure([[fleetCli, "deploy", "--dry-run", "--kube-version", "v1.33.0", "-i", path]]),
    );
    const megabytes = Math.max(...[...ofApply, ...ofDeploy].map((sample) => sample.megabytes));
    return { seconds: (performance.now() - startedAt) / 1000, megabytes };
  };
}
