// A value is planted wherever Fleet's objects can hold one, and looked for in everything that we print.

import { expect, test } from "bun:test";
import { gunzipSync, gzipSync } from "node:zlib";
import { explain } from "#analysis/errors/explain.ts";
import { mask, namesOf, tokensOf } from "#analysis/errors/mask.ts";
import { run } from "../support/binary.ts";
import { API, dataFor, estate } from "../support/fleet.ts";
import { listOf, runHere } from "../support/in-process.ts";
import { base64, fixture } from "../support/objects.ts";

const PLANTED = "planted-s3cr3t-value";
const values = { password: PLANTED };
const packed = gzipSync(JSON.stringify({ stringData: values })).toString("base64");

function plantedDump() {
  const parts = estate("ws", { clusters: 3, values: JSON.stringify(values) });
  const quoting = (type: string, message: string) => ({
    type,
    status: "False",
    message: `${message} "${PLANTED}"`,
    lastUpdateTime: "2026-01-01T00:00:00Z",
  });
  const helm = { chart: "chart", values, templateValues: values };
  parts.secrets[0].data = dataFor(`${PLANTED}: [`);
  Object.assign(parts.bundle.spec, {
    helm,
    resources: [
      { name: "a.yaml", content: PLANTED },
      { name: "b.yaml", content: packed, encoding: "base64+gz" },
    ],
  });
  parts.bundle.status.conditions = [
    quoting("Ready", "targeting error: cluster c1 in namespace ws: failed to interpret"),
  ];
  parts.clusters[0].spec.templateValues = values;
  parts.deployments[1].spec.options.helm = helm;
  Object.assign(parts.deployments[2].status, {
    conditions: [quoting("Installed", "not installed: unknown field")],
    modifiedStatus: [{ patch: JSON.stringify(values) }],
  });
  const other = (apiVersion: string, kind: string, fields) => ({
    apiVersion,
    kind,
    metadata: { name: "repo", namespace: "ws" },
    ...fields,
  });
  const objects = [
    ...parts.objects(),
    other(API, "HelmOp", { spec: { helm } }),
    other(API, "GitRepo", {
      spec: { repo: `https://user:${PLANTED}@git.example` },
      status: { conditions: [quoting("GitPolling", "cannot reach")] },
    }),
    other("v1", "Event", { message: PLANTED }),
  ];
  const annotations = {
    "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ stringData: values }),
    "objectset.rio.cattle.io/applied": packed,
    note: PLANTED,
  };
  return listOf(objects.map((object) => ({ ...object, metadata: { ...object.metadata, annotations } })));
}

/** The text, and whatever any base64 run in it decodes or unpacks to. */
function revealed(text: string): string {
  const decoded = (text.match(/[A-Za-z0-9+/]{24,}/g) ?? []).map((run) => Buffer.from(run, "base64"));
  return [
    text,
    ...decoded.map((bytes) =>
      bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes, { finishFlush: 2 }) : bytes,
    ),
  ].join("\n");
}

const stdin = plantedDump();

test("the search finds a value in plain, base64 and gzip", () => {
  for (const form of [PLANTED, base64(`x${PLANTED}`), packed])
    expect(revealed(`"${form}"`)).toContain(PLANTED);
});

test.each([
  ["snapshot"],
  ["diagnose -o json"],
  ["diagnose -o wide"],
  ["hash -o yaml"],
  ["inspect bundle/web"],
  ["inspect cluster/c1 -o json"],
  ["heal --dry-run -o json"],
])("%s prints no value", async (command) => {
  const { stdout, stderr } = await run([...command.split(" "), "-f", "-", "--stuck-after=0s"], { stdin });
  expect(stdout).toContain("cluster-ws-c1");
  expect(revealed(stdout + stderr)).not.toContain(PLANTED);
});

test("a snapshot gives the dump's findings, hashes and plan", async () => {
  const { stdout: snapshot } = await runHere(["snapshot", "-f", "-", "--stuck-after=0s"], { stdin });
  for (const command of [["diagnose"], ["hash"], ["heal", "--dry-run"]]) {
    const args = [...command, "-f", "-", "--stuck-after=0s", "-o", "json"];
    expect((await runHere(args, { stdin: snapshot })).json).toEqual((await runHere(args, { stdin })).json);
  }
});

test("values appear when they are asked for, also through a snapshot that keeps them", async () => {
  const { stdout: snapshot } = await runHere(["snapshot", "--with-values", "-f", "-"], { stdin });
  const inspect = async (input: string, ...flags: string[]) =>
    (await runHere(["inspect", "bd/web", "-f", "-", ...flags], { stdin: input })).stdout;
  expect(await inspect(stdin, "--show-values")).toContain(PLANTED);
  expect(await inspect(snapshot, "--show-values")).toBe(await inspect(stdin, "--show-values"));
  expect(await inspect(snapshot)).not.toContain(PLANTED);
});

test.each([["snapshot"], ["diagnose --without-secrets -o json"], ["status -o wide"]])(
  "%s keeps out the part of a password that a template error quotes",
  async (command) => {
    const { stdout } = await runHere([
      ...command.split(" "),
      "-f",
      fixture("repair-hazards/password-with-template.json"),
    ]);
    expect(stdout).toContain("template");
    expect(stdout).not.toContain("MARKTr0ub4dor");
  },
);

// Each is a way for a value to stand where a pattern expects a name.
test.each([
  'template: values:1: function "hunter2" not defined',
  'executing "values" at <.hunter2>: map has no entry for key "hunter2"',
  'execution error at (a/templates/b.yaml:1:1): secrets "hunter2" not found',
  'Invalid value: "configmap \\"hunter2\\" not found"',
  'admission webhook "a.example" denied the request: namespaces "hunter2" not found',
  'error calling fail: no matches for kind "hunter2"',
  "failed to interpret rendered template as helm values: map[a:exceeded quota: hunter2]",
  'failed to pull image "user:hunter2@registry.example/app"',
  'cannot patch with patch: {"a":"had taint {hunter2}"}',
])("no reason quotes the value in: %s", (message) => {
  expect(JSON.stringify(explain(message))).not.toContain("hunter2");
});

const SCHEMA = "values don't meet the specifications of the schema(s) in the following chart(s):";

// `@` is where upstream would print a value.
const ERRORS_WITH_VALUES = [
  "execution error at (web/templates/cm.yaml:4:7): the password @ is too weak",
  'template: web/templates/cm.yaml:3:9: executing "web/templates/cm.yaml" at <.Values.port>: error calling int: "@"',
  'template: values:1: unexpected "@" in operand',
  "failed to interpret rendered template as helm values: map[db:map[password:@]]",
  "error converting YAML to JSON: yaml: line 7: cannot unmarshal !!str `@` into int",
  "values don't meet the specifications of the schema(s):\nweb:\n- at '/db/password': '@' does not match pattern",
  `${SCHEMA}\nweb:\n- at '/db/key': '@' does not match pattern`,
  `${SCHEMA}\nweb:\n- at '/db/key': 'a - at @: b - @: c' is not valid`,
  'Secret "web" is invalid: data[password]: Invalid value: "@": must be shorter',
  'cannot patch "web" with kind Secret: patch: {"stringData":{"password":"@"}}',
  ".spec.replicas: expected numeric (int or float), got @",
  'Get "https://ci:@@charts.example/index.yaml": EOF',
  "failed to resolve URL of repo=https://charts.example/?token=@ chart=web version=1.0.0: EOF",
  "failed to clone repo https://ci:@@git.example/shop: unexpected EOF",
  "Helm install failed for release a/web with chart web@1.0.0: unknown field <@>",
  "something that no one has seen:@,and\tso=@",
];
const SECRET_VALUES = [
  "hunter2",
  "Xy${abc}z9",
  "p@ss:w0rd/otter",
  "otter zebra",
  "73519846",
  "b3R0ZXI5",
  "admin",
];

test.each(ERRORS_WITH_VALUES)("no value shows, masked or as a reason, in: %s", async (template) => {
  for (const value of SECRET_VALUES) {
    const message = template.replace(/(?<!web)@(?![a-z])/g, () => value);
    const parts = estate("ws");
    const condition = (type: string, status = "False") => [{ type, status, message }];
    Object.assign(parts.deployments[0].status, { conditions: condition("Installed") });
    Object.assign(parts.bundle.status, { conditions: condition("Ready") });
    Object.assign(parts.clusters[0].status, { conditions: condition("Imported") });
    const status = {
      gitJobStatus: "Failed",
      conditions: [...condition("Stalled", "True"), ...condition("GitPolling")],
    };
    const others = [
      { apiVersion: API, kind: "GitRepo", metadata: { name: "repo", namespace: "ws" }, status },
      {
        apiVersion: API,
        kind: "HelmOp",
        metadata: { name: "op", namespace: "ws" },
        status: { conditions: condition("Accepted") },
      },
      { apiVersion: "cozystack.io/v1alpha1", kind: "ApplicationDefinition", metadata: { name: "app" } },
      {
        apiVersion: "helm.toolkit.fluxcd.io/v2",
        kind: "HelmRelease",
        metadata: { name: "web", namespace: "a" },
        status: { conditions: [{ ...condition("Ready")[0], reason: "InstallFailed" }] },
      },
    ];
    for (const command of [["snapshot"], ["diagnose", "-ojson"]]) {
      const { stdout } = await runHere([...command, "-f", "-", "--stuck-after=0s"], {
        stdin: listOf([...parts.objects(), ...others]),
      });
      expect(stdout).toMatch(/\*\*\*|must be a number/);
      for (const part of value.match(/[a-z\d]{3,}/gi))
        expect(stdout).not.toMatch(new RegExp(`\\b${part}\\b`));
    }
  }
});

test.each([
  [
    "unable to continue with install:\n  web is not ready",
    "unable to continue with install: web is not ready",
  ],
  [
    'failed to patch "web": the field "must be set" is unknown',
    'failed to patch "web": the field *** is unknown',
  ],
  [
    "parse error at (web/templates/cm.yaml:4): line 7: zebra otter",
    "parse error at (web/templates/cm.yaml:4): line 7: ***",
  ],
  ["yaml: line 7: mapping values are not allowed", "yaml: line 7: mapping values are not allowed"],
  ["bad value must be set", "bad value ***"],
  ["bad struct field zebra", "bad struct field ***"],
  [
    "cannot unmarshal string into Go struct field Spec.targets of type []v1.Target",
    "cannot unmarshal string into Go struct field Spec.targets of type ***",
  ],
  [
    `${SCHEMA}\nweb:\n- at '/db': missing property 'host'\n- at '/db/key': '/otter' does not match pattern '^a'\n- at '/n': got number, want string`,
    `${SCHEMA} web: - at '/db': missing property 'host' - at '/db/key': *** does not match pattern *** - at '/n': got number, want string`,
  ],
  [
    `${SCHEMA}\nweb:\n- db.port: Invalid type. Expected: integer, given: string`,
    `${SCHEMA} web: - db.port: Invalid type. Expected: integer, given: string`,
  ],
  ['unknown field "spec.replicaz"', 'unknown field "spec.replicaz"'],
])("%j is said as %j", (message, masked) => {
  expect(mask(tokensOf(message), { names: [namesOf(["web", "chart/templates/cm.yaml"])], values: [] })).toBe(
    masked,
  );
});

test("a long message without a space is masked in time that grows with its length", () => {
  expect(mask(tokensOf("([".repeat(16_000)), { names: [], values: [] })).toBe("***");
});

test.each([
  ["bundle/web", ["payroll"]],
  ["cluster/c1", ["site-c2", "c3"]],
  ["bd/web -n cluster-shop-c1", ["payroll", "site-c2", "c3"]],
])("a snapshot of %s names nothing that its verdicts do not rest on", async (scope, others) => {
  const [web, payroll] = ["web", "payroll"].map((name) => estate("shop", { name, clusters: 3 }));
  const stdin = listOf([
    ...web.objects(),
    payroll.bundle,
    payroll.bundleSecret,
    ...payroll.deployments,
    ...payroll.secrets,
  ]);
  const { stdout } = await runHere(["snapshot", ...scope.split(" "), "-f-"], { stdin });
  const withoutHashes = stdout.replace(/[\da-f]{64}/g, "");
  expect(others.filter((name) => withoutHashes.includes(name))).toEqual([]);
  expect((await runHere(["-f-"], { stdin: stdout })).stdout).toStartWith("No faults");
});
