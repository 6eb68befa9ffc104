// The objects that `preflight` foretells, against those that the real agent then changes. CHANGES sets how many.

import { afterAll, beforeAll, expect, test } from "bun:test";
import { $ } from "bun";
import { formatYaml } from "#encoding/yaml.ts";
import { run, scratchFolder } from "../support/binary.ts";
import { findingNamed, untilSound } from "../support/cures.ts";
import { API } from "../support/fleet.ts";
import { base64, pathOf } from "../support/objects.ts";
import { seededRandom } from "../support/random.ts";
import { WORKSPACE } from "../support/real-fleet.ts";
import { RealGit } from "../support/real-git.ts";
import { describeBesideRealFleet } from "../support/real-site.ts";
import { eventually } from "../support/wait.ts";

const SEEDS = [...Array(Number(process.env.CHANGES ?? 18)).keys()];
const STYLES = ["chart", "kustomize", "plain"];
const CHANGES = ["commit", "commit", "commit", "label", "untargeted", "new-id"];

/** Each of a few objects is there or not, with one of a few contents. */
function generateFiles(random: () => number, style: string, name: string) {
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const value = style === "chart" ? "{{ .Values.site }}" : "fixed";
  const all = [
    { kind: "ConfigMap", metadata: { name: "site" }, data: { site: value } },
    {
      kind: "ConfigMap",
      metadata: { name: "settings" },
      data: { mode: pick(["a", "b"]), [pick(["x", "y"])]: "1" },
    },
    {
      kind: "Secret",
      metadata: { name: "login" },
      data: { password: base64(pick(["made-up-1", "made-up-2"])) },
    },
    {
      kind: "Service",
      metadata: { name: "web" },
      spec: { clusterIP: "None", ports: [{ port: pick([80, 8080]) }] },
    },
    { kind: "ConfigMap", metadata: { name: "kept", annotations: { "helm.sh/resource-policy": "keep" } } },
  ];
  const objects = all.filter((_, index) => index === 0 || random() < 0.7);
  const folder = style === "chart" ? "templates/" : "";
  const files = objects.map((object) => [
    `${folder}${object.metadata.name}.yaml`,
    formatYaml({ apiVersion: "v1", ...object }),
  ]);
  const values = { site: `\${ get .ClusterLabels "${name}" | default "none" }` };
  const fleetYaml = { defaultNamespace: name, ...(style === "chart" && { helm: { values } }) };
  const kustomization = {
    resources: files.map(([file]) => file),
    commonAnnotations: { tier: pick(["gold", "gold", "tin"]) },
  };
  return {
    ...Object.fromEntries(files),
    "fleet.yaml": JSON.stringify(fleetYaml),
    ...(style === "chart" && {
      "Chart.yaml": `apiVersion: v2\nname: web\nversion: ${pick(["1.0.0", "1.1.0"])}\n`,
    }),
    ...(style === "kustomize" && { "kustomization.yaml": formatYaml(kustomization) }),
  };
}

describeBesideRealFleet("objects", (site) => {
  const { fleet, management, edge } = site;
  const git = new RealGit(fleet);
  const seen = { create: 0, update: 0, delete: 0 };
  beforeAll(() => git.start());
  afterAll(async () => {
    await git.stop();
    console.log(site.release, seen);
  });

  async function objectsIn(namespace: string) {
    const lists = await Promise.all(
      ["configmaps", "secrets", "services"].map((plural) =>
        edge.call("GET", `/api/v1/namespaces/${namespace}/${plural}`),
      ),
    );
    const entries = lists.flatMap(({ kind, items }) =>
      items
        .filter(({ metadata }) => !metadata.name.startsWith("sh.helm."))
        .map(({ metadata: { name, annotations }, data, spec }) => [
          `${kind.slice(0, -4)} ${name}`,
          JSON.stringify([annotations?.tier, data, spec]),
        ]),
    );
    return new Map(entries);
  }

  /** Gives the input of `preflight`, and a way to make the change. */
  async function changeOf(kind: string, name: string, before, after) {
    const apply = (object) => ({
      stdin: JSON.stringify(object),
      make: () => management.call("PATCH", pathOf(object), object),
    });
    if (kind === "label") {
      const cluster = {
        apiVersion: API,
        kind: "Cluster",
        metadata: { name: "edge-1", namespace: WORKSPACE },
      };
      const { labels } = (await management.call("GET", pathOf(cluster))).metadata;
      return apply({ ...cluster, metadata: { ...cluster.metadata, labels: { ...labels, [name]: "north" } } });
    }
    if (kind === "untargeted") {
      const { spec } = await management.call("GET", pathOf(git.repo(name)));
      return apply({ ...git.repo(name), spec: { ...spec, targets: [{ clusterName: "edge-2" }] } });
    }
    const files =
      kind === "commit"
        ? after
        : { ...before, "fleet.yaml": before["fleet.yaml"].replace("{", '{"kustomize":{"dir":""},') };
    const folder = scratchFolder();
    for (const [path, text] of Object.entries(files)) await Bun.write(`${folder}/${path}`, text);
    const gone = Object.fromEntries(Object.keys(before).map((path) => [path, null]));
    return {
      stdin: await $`${fleet.program("fleetcli")} apply -o - ${name} .`.cwd(folder).env(site.user.env).text(),
      make: () => git.push(name, { ...gone, ...files }),
      flags: ["--repo", name],
    };
  }

  test.each(SEEDS)("change %d", async (seed) => {
    const [name, random] = [`pair${seed}`, seededRandom(seed)];
    const [style, kind] = [STYLES[seed % 3], CHANGES[Math.floor(seed / 3) % CHANGES.length]];
    const [first, second] = [generateFiles(random, style, name), generateFiles(random, style, name)];
    const wait = async (...flags: string[]) => {
      const { code, stdout } = await site.user.run("wait", `gitrepo/${name}`, "--timeout=1m", ...flags);
      expect(code, stdout).toBe(0);
    };
    await git.push(name, first);
    await git.create(name);
    await untilSound(site.user, [`gitrepo/${name}`]);
    const before = await objectsIn(name);

    const { stdin, make, flags = [] } = await changeOf(kind, name, first, second);
    const args = [
      "preflight",
      "-f",
      "-",
      "-n",
      WORKSPACE,
      "--fleet-cli",
      fleet.program("fleetcli"),
      "-ojson",
      ...flags,
    ];
    const { json, stdout } = await run(args, { env: site.user.env, stdin });
    expect(stdout).not.toMatch(/made-up|bWFkZS11cC|cannot-tell/);
    const { rendered = [], clusters } = json.bundles.find((bundle) => bundle.name === name) ?? {};
    const foretold = rendered
      .filter((plan) => plan.clusters.includes(`${WORKSPACE}/edge-1`))
      .flatMap(({ objects }) => objects);

    const idOf = async () => (await management.call("GET", pathOf(fleet.deployment(name)))).spec.deploymentID;
    const id = await idOf();
    const commit = await make();
    if (kind === "untargeted")
      await eventually(async () => !(await objectsIn(name)).has("ConfigMap site"), "it is uninstalled");
    const isKept = json.problems.some(({ code }) => code === "object-kept");
    if (isKept) {
      await findingNamed(site.user, "deployment-modified", [`gitrepo/${name}`]);
      await fleet.deleteByHand(`/api/v1/namespaces/${name}/configmaps/kept`);
      before.delete("ConfigMap kept");
    }
    await Bun.sleep(3000);
    if (kind !== "untargeted") {
      await wait(...(typeof commit === "string" ? ["--commit", commit] : []));
      expect((await idOf()) !== id).toBe(clusters?.updated.length === 1);
    }

    const after = await objectsIn(name);
    const changeAt = (key: string) => (before.has(key) ? (after.has(key) ? "update" : "delete") : "create");
    const happened = [...new Set([...before.keys(), ...after.keys()])].filter(
      (key) => before.get(key) !== after.get(key),
    );
    expect(
      foretold
        .flatMap((one) => (one.change === "keep" ? [] : `${one.change} ${one.kind} ${one.name}`))
        .sort(),
    ).toEqual(happened.map((key) => `${changeAt(key)} ${key}`).sort());
    for (const key of happened) seen[changeAt(key)]++;
    await management.call("DELETE", pathOf(git.repo(name)));
  });
});
