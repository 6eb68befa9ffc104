// What `preflight` says of objects, and of changes that are no commit. Fleet's CLI is a recording.

import { describe, expect, test } from "bun:test";
import { formatYaml } from "#encoding/yaml.ts";
import { contentOf } from "#fleet-commands/preflight/compare.ts";
import { scratchFolder } from "../support/binary.ts";
import { API, clusterObject, controllerAt, estate } from "../support/fleet.ts";
import { listOf, runHere } from "../support/in-process.ts";
import { recording } from "../support/objects.ts";
import { recordedFleet } from "../support/recorded-fleet.ts";

const env = { PATH: recordedFleet(scratchFolder()) };
const CHART = { "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n" };
const manifest = (kind: string, name: string, fields = {}, apiVersion = "v1") =>
  formatYaml({ apiVersion, kind, metadata: { name }, ...fields });
const workload = (image: string, app = "web") =>
  manifest(
    "Deployment",
    "web",
    {
      spec: {
        selector: { matchLabels: { app } },
        template: { spec: { containers: [{ name: "main", image }] } },
      },
    },
    "apps/v1",
  );
const resourcesOf = (templates) =>
  Object.entries({
    ...CHART,
    ...Object.fromEntries(
      Object.entries(templates).map(([name, text]) => [`chart/templates/${name}.yaml`, text]),
    ),
  }).map(([name, content]) => ({ name, content }));

/** Bundle web on two clusters, as Fleet v0.16.1 has rolled these templates out. */
function live(templates, values = '{"password":"made-up-hunter2"}') {
  const parts = estate("ws", { clusters: 2, values, spec: { resources: resourcesOf(templates) } });
  for (const { spec, status } of parts.deployments) {
    const id = spec.deploymentID.replace(/^[^:]*/, contentOf(parts.bundle));
    Object.assign(spec, { deploymentID: id, stagedDeploymentID: id });
    status.appliedDeploymentID = id;
  }
  return parts;
}

function bundleWith(templates, helm = {}, name = "web") {
  const { metadata, spec } = live({}).bundle;
  const values = { password: "made-up-hunter2" };
  const own = {
    resources: resourcesOf(templates),
    valuesHash: undefined,
    helm: { ...spec.helm, values, ...helm },
  };
  return {
    apiVersion: API,
    kind: "Bundle",
    metadata: { name, namespace: "ws", labels: metadata.labels },
    spec: { ...spec, ...own },
  };
}

async function plan(objects, incoming, ...flags: string[]) {
  const dump = `${scratchFolder()}/dump.json`;
  await Bun.write(dump, listOf([controllerAt("v0.16.1"), ...objects]));
  return runHere(["preflight", "-f", "-", "--against", dump, ...flags], { env, stdin: listOf(incoming) });
}
const upgrade = (before, after, ...flags: string[]) =>
  plan(live(before).objects(), [bundleWith(after)], ...flags);
const problemsIn = ({ json }) => json.problems.map(({ severity, code }) => `${severity} ${code}`);

describe("objects", () => {
  const secret = manifest("Secret", "login", { stringData: { password: "{{ .Values.password }}" } });
  const rotated = () => [
    bundleWith({ secret, web: workload("web:2") }, { values: { password: "made-up-otter4" } }),
  ];

  test("are shown by path and image, once for the clusters that come out alike", async () => {
    const result = await plan(live({ secret, web: workload("web:1") }).objects(), rotated(), "-ojson");
    expect(result.stdout).not.toContain("made-up");
    expect(result.json.bundles[0].rendered).toMatchObject([
      {
        clusters: ["ws/c1", "ws/c2"],
        objects: [
          {
            kind: "Deployment",
            namespace: "apps",
            change: "update",
            images: [{ name: "main", from: "web:1", to: "web:2" }],
          },
          { kind: "Secret", paths: ["stringData.password"] },
        ],
      },
    ]);
  });

  test("have their values and a diff under --show-values", async () => {
    const { stdout } = await plan(live({ secret }).objects(), rotated(), "--show-values");
    expect(stdout).toContain('password: "made-up-hunter2" → "made-up-otter4"');
    expect(stdout).toContain("\n-  password: made-up-hunter2\n+  password: made-up-otter4\n");
  });

  test.each([
    [["warning object-deleted"], { claim: manifest("PersistentVolumeClaim", "data") }, {}],
    [["warning object-deleted"], { own: manifest("Namespace", "own") }, {}],
    // Fleet marks every CRD as one to keep.
    [[], { crd: manifest("CustomResourceDefinition", "a.example.com", {}, "apiextensions.k8s.io/v1") }, {}],
    [["error immutable-field"], { web: workload("web:1") }, { web: workload("web:1", "shop") }],
    [["error render-failed"], {}, { broken: "kind: [" }],
    [["error render-failed"], {}, { broken: "{{ if }}" }],
    [["warning cannot-tell"], {}, { found: '{{ (lookup "v1" "Secret" "a" "b").data.key }}' }],
    [
      ["warning cannot-tell"],
      {},
      { asked: '{{ if not (.Capabilities.APIVersions.Has "a/v1") }}{{ fail "no" }}{{ end }}' },
    ],
  ])("give %j", async (problems, before, after) => {
    expect(problemsIn(await upgrade(before, after, "-ojson"))).toEqual(problems);
  });

  test("a password that each upgrade replaces is a warning, and one that lookup keeps is none", async () => {
    const login = (value: string) =>
      `apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: "{{ ${value} }}"}\n`;
    const problemsWith = async (db: string) =>
      problemsIn(await upgrade({ db }, { db, web: workload("web:1") }, "-ojson"));
    expect(await problemsWith(login("randAlphaNum 9"))).toEqual(["warning secret-replaced"]);
    expect(
      await problemsWith(login("(lookup `v1` `Secret` `apps` `db`).data | default (randAlphaNum 9)")),
    ).toEqual([]);
  });

  test("a commit on top of one that failed fails too, unless it changes the refused object", async () => {
    const failed = live({ web: workload("web:1", "shop") });
    const message = 'Deployment.apps "web" is invalid: spec.selector: Invalid value: {}: field is immutable';
    for (const { status } of failed.deployments)
      Object.assign(status, {
        appliedDeploymentID: "s-0:0",
        conditions: [{ type: "Deployed", status: "False", message }],
      });
    const problemsWith = async (web: string) =>
      problemsIn(
        await plan(failed.objects(), [bundleWith({ web, more: manifest("ConfigMap", "more") })], "-ojson"),
      );
    expect(await problemsWith(workload("web:1", "shop"))).toEqual(["error still-failing"]);
    expect(await problemsWith(workload("web:1"))).toEqual([]);
  });

  test("an object that runs and that neither commit renders may be deleted", async () => {
    const parts = live({ web: workload("web:1") });
    for (const { status } of parts.deployments)
      status.resources = [{ apiVersion: "v1", kind: "Service", namespace: "apps", name: "unseen" }];
    const { json } = await plan(parts.objects(), [bundleWith({ web: workload("web:2") })], "-ojson");
    expect(json.problems).toMatchObject([
      { code: "cannot-tell", message: expect.stringContaining("Service apps/unseen") },
    ]);
  });

  test("a Bundle that etcd would not take is refused", async () => {
    const verdictAt = async (bytes: number) =>
      (await upgrade({}, { large: "#".repeat(bytes) }, "-ojson", "--no-objects")).json.bundles[0].verdict;
    expect([await verdictAt(1_400_000), await verdictAt(1_600_000)]).toEqual(["update", "refused"]);
  });

  test.each([
    ["Policy", { gitRepo: { allowedRepoPatterns: ["https://git"] } }, true],
    ["Policy", { gitRepo: { allowedRepoPatterns: ["https://git.*"] } }, false],
    ["GitRepoRestriction", { allowedRepoPatterns: ["https://git"] }, false],
    ["Policy", { gitRepo: { allowedClientSecretNames: ["other"] } }, true],
    ["GitRepoRestriction", { allowedTargetNamespaces: ["apps"] }, true],
  ])("a %s with %j refuses the GitRepo: %p", async (kind, fields, isRefused) => {
    const spec = { repo: "https://git.example.com/shop", clientSecretName: "login" };
    const gitRepo = { apiVersion: API, kind: "GitRepo", metadata: { name: "shop", namespace: "ws" }, spec };
    const limit = { apiVersion: API, kind, metadata: { name: "tenants", namespace: "ws" }, ...fields };
    const result = await plan([...live({}).objects(), gitRepo, limit], [gitRepo], "-ojson", "--no-objects");
    expect(problemsIn(result)).toEqual(isRefused ? ["error policy-violation"] : []);
  });

  test("a failure that valuesFrom may cure cannot be told, and an error's values are masked", async () => {
    const templates = { needs: '{{ fail (printf "not %s" .Values.password) }}' };
    const result = await plan(
      live({}).objects(),
      [bundleWith(templates, { valuesFrom: [{ secretKeyRef: { name: "db" } }] })],
      "-ojson",
    );
    expect([result.code, problemsIn(result)]).toEqual([0, ["warning cannot-tell"]]);
    expect(result.json.problems[0].evidence).toMatchObject({ file: "web/templates/needs.yaml", line: 1 });
    expect(result.stdout).not.toContain("made-up");
  });

  test("a plain manifest that is not YAML is named with its line", async () => {
    const bundle = bundleWith({});
    Object.assign(bundle.spec, {
      helm: undefined,
      resources: [{ name: "cm.yaml", content: "kind: ConfigMap\ndata:\n  a: [\nb: }\n" }],
    });
    const { json, code } = await plan(live({}).objects(), [bundle], "-ojson");
    expect([code, json.problems[0].evidence]).toMatchObject([
      1,
      { file: "cm.yaml", line: expect.any(Number) },
    ]);
  });

  test("a change to crds/ is said to reach no running release", async () => {
    const bundle = bundleWith({});
    const content = manifest("CustomResourceDefinition", "a.example.com", {}, "apiextensions.k8s.io/v1");
    bundle.spec.resources.push({ name: "chart/crds/a.yaml", content });
    expect((await plan(live({}).objects(), [bundle], "-ojson")).json.bundles[0].rendered).toMatchObject([
      { objects: [], doubts: [expect.stringContaining("only at a first install")] },
    ]);
  });

  test("an overlap is found in a name that only rendering gives, and is given once", async () => {
    const named = { shared: manifest("ConfigMap", '{{ print "sha" "red" }}').replaceAll("'", "") };
    const { json } = await plan(
      live({}).objects(),
      [bundleWith(named), bundleWith(named, {}, "db")],
      "-ojson",
    );
    expect(json.bundles.flatMap(({ overlaps }) => overlaps)).toMatchObject([
      { name: "shared", clusters: ["ws/c1", "ws/c2"] },
    ]);
  });

  test("an upgrade over a hand edit is a conflict", async () => {
    const parts = live({ secret });
    Object.assign(parts.deployments[0].status, {
      nonModified: false,
      modifiedStatus: [{ kind: "Secret", namespace: "apps", name: "login", patch: "{}" }],
    });
    expect((await plan(parts.objects(), rotated(), "-ojson")).json.problems).toMatchObject([
      { code: "field-conflict", clusters: ["ws/c1"] },
    ]);
  });

  test("are not compared with --no-objects, and a CLI that is none is an error", async () => {
    const { json } = await upgrade({}, { broken: "kind: [" }, "--no-objects", "-ojson");
    expect([json.bundles[0].rendered, json.unchecked.at(-1).what]).toEqual([[], "objects"]);
    expect(await upgrade({}, {}, "--fleet-cli", "/bin/true")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("is not Fleet's CLI"),
    });
  });
});

describe("a change that is no commit", () => {
  const object = (kind: string, name: string, spec: object) => ({
    apiVersion: API,
    kind,
    metadata: { name, namespace: "ws" },
    spec,
  });
  const clustersOf = async (objects, incoming) => {
    const { json } = await plan(objects, incoming, "--no-objects", "-ojson");
    return json.bundles.map(({ name, clusters: { gained, updated, lost } }) => ({
      name,
      gained,
      updated,
      lost,
    }));
  };

  test("a new cluster gets the Bundles that select it", async () => {
    const { status: _, ...cluster } = clusterObject("ws", "c3");
    expect(await clustersOf(live({}).objects(), [cluster])).toEqual([
      { name: "web", gained: ["ws/c3"], updated: [], lost: [] },
    ]);
    expect(await clustersOf(live({}).objects(), [clusterObject("ws", "c1")])).toEqual([]);
  });

  test("a narrower ClusterGroup loses its clusters", async () => {
    const parts = live({});
    parts.bundle.spec.targets = [{ clusterGroup: "all" }];
    const narrower = object("ClusterGroup", "all", { selector: { matchLabels: { site: "site-c1" } } });
    expect(
      await clustersOf([...parts.objects(), object("ClusterGroup", "all", { selector: {} })], [narrower]),
    ).toEqual([{ name: "web", gained: [], updated: [], lost: ["ws/c2"] }]);
  });

  test("a HelmOp is unchanged as it is, and shows a new version", async () => {
    const objects = recording("fleet/v0.16.1/healthy-helmop.json");
    const helmOp = objects.find(({ kind }) => kind === "HelmOp");
    expect((await plan(objects, [helmOp], "-ojson")).json.bundles).toMatchObject([{ verdict: "unchanged" }]);
    const bumped = { ...helmOp, spec: { ...helmOp.spec, helm: { ...helmOp.spec.helm, version: "9.0.0" } } };
    const [{ changes, rendered }] = (await plan(objects, [bumped], "-ojson")).json.bundles;
    expect([changes[0].chart.to, rendered[0].objects]).toEqual(["9.0.0", null]);
  });

  test.each([
    [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } }, "cannot plan ConfigMap a"],
    [
      object("GitRepo", "other", { repo: "https://git.example/other" }),
      "is new, so its Bundles are not known",
    ],
    [{ apiVersion: API, kind: "Cluster", metadata: { name: "c1" } }, "has no namespace"],
  ])("that cannot be planned is an error", async (incoming, message) => {
    expect(await plan(live({}).objects(), [incoming])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });

  test("a dump without the Bundles of its deployments is refused", async () => {
    const objects = live({})
      .objects()
      .filter(({ kind }) => kind !== "Bundle");
    expect(await plan(objects, [bundleWith({})])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("holds no Bundle"),
    });
  });
});

test("a plan notes a pin, an offline target and a random function, and its Markdown says why it fails", async () => {
  const parts = live({});
  parts.clusters[0].status.agent.lastSeen = "2020-01-01T00:00:00Z";
  const repo = {
    apiVersion: API,
    kind: "GitRepo",
    metadata: { name: "repo", namespace: "ws" },
    spec: { revision: "v1", targets: [{ clusterSelector: {} }] },
  };
  const bundle = bundleWith({ secret: manifest("Secret", "a") }, { values: { id: "${ uuidv4 }" } });
  const run = (...flags: string[]) =>
    plan([...parts.objects(), repo], [bundle], "--repo=repo", "--no-objects", "--fail-on=warning", ...flags);
  expect(problemsIn(await run("-ojson"))).toEqual([
    "warning cannot-tell",
    "warning random-values",
    "info repo-pinned",
    "info agent-offline",
  ]);
  expect((await run("-omarkdown")).stdout.split("<details")[0]).toContain(
    "**Fails:** `cannot-tell in web`, `random-values in web`.",
  );
});

test.each([
  ["an empty block that Fleet hashes", { kustomize: {} }],
  [
    "a customization named default",
    { targets: [{ name: "default", clusterSelector: {}, namespace: "other" }] },
  ],
])("%s updates every cluster", async (_, spec) => {
  const bundle = bundleWith({});
  Object.assign(bundle.spec, spec);
  const { json } = await plan(live({}).objects(), [bundle], "--no-objects", "-ojson");
  expect(json.bundles).toMatchObject([{ verdict: "update", clusters: { updated: ["ws/c1", "ws/c2"] } }]);
});

test.each([
  ['regexMatch "(?P<a>x)(?P<a>y)" "xy"', "regular expression"],
  ['regexMatch "\\\\p{letter}" "x"', "regular expression"],
  ["0x1p-1074", "hexadecimal"],
])("the template %s is one that cannot be told", async (action, reason) => {
  const bundle = bundleWith({}, { values: { a: `\${ ${action} }` } });
  const { json } = await plan(live({}).objects(), [bundle], "--no-objects", "-ojson");
  expect(json.problems).toMatchObject([{ code: "cannot-tell", message: expect.stringContaining(reason) }]);
});

test.each([
  ["shows", { "fleet.cattle.io/repo-name": "repo" }, ["ws/c1", "ws/c2"]],
  ["may show", {}, []],
])("a Bundle that %s overrideTargets: []", async (_, labels, lost) => {
  const targets = [{ clusterSelector: {} }];
  const repo = {
    apiVersion: API,
    kind: "GitRepo",
    metadata: { name: "repo", namespace: "ws" },
    spec: { targets },
  };
  const [web, other] = [bundleWith({}), bundleWith({}, {}, "other")];
  web.spec.targets = [{ name: "default", clusterGroup: "default" }];
  Object.assign(other.spec, { targets, targetRestrictions: targets });
  for (const { metadata } of [web, other]) metadata.labels = labels;
  const { json } = await plan(
    [
      ...live({}).objects(),
      repo,
      { apiVersion: API, kind: "ClusterGroup", metadata: { name: "none", namespace: "ws" }, spec: {} },
    ],
    [web, other],
    "--repo=repo",
    "--no-objects",
    "-ojson",
  );
  expect(json.bundles.find(({ name }) => name === "web").clusters.lost).toEqual(lost);
  expect(json.unchecked.some(({ what }) => what === "overrideTargets: []")).toBe(lost.length === 0);
});

describe("a setting that reaches no release", () => {
  const templates = { web: workload("web:1") };
  function paused(helm = {}) {
    const bundle = bundleWith(templates, helm);
    return [{ ...bundle, spec: { ...bundle.spec, paused: true } }];
  }

  test("is named", async () => {
    const { stdout } = await plan(live(templates).objects(), paused(), "--no-objects");
    expect(stdout).toContain("Settings  paused; no release changes");
  });

  test("is named beside the changes that do", async () => {
    const incoming = paused({ atomic: true, values: {} });
    const { json } = await plan(live(templates).objects(), incoming, "--no-objects", "-ojson");
    expect(json.bundles).toMatchObject([
      { settings: ["paused"], changes: [{ options: ["helm.atomic"], values: ["password"] }] },
    ]);
  });
});
