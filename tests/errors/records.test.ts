// Which record a message gets, and what the mask leaves of it.

import { expect, test } from "bun:test";
import { ERROR_NAMES, ERRORS } from "#analysis/errors/catalogue.ts";
import { explain } from "#analysis/errors/explain.ts";
import { withoutTokens } from "#analysis/errors/keys.ts";
import { namesOf, wordsOf } from "#analysis/errors/mask.ts";
import { find } from "../helm-controller/dumps.ts";
import { listOf, onDump, runHere } from "../support/in-process.ts";
import { recording } from "../support/objects.ts";

const namesIn = (message: string) => explain(message).errors.map(({ name }) => name);
const applying = (object: string, error: string) => `server-side apply failed for object ${object}: ${error}`;
const JOB = "apps/migrate batch/v1, Kind=Job";
const FORGED = applying(
  "apps/db apps/v1, Kind=StatefulSet",
  'StatefulSet.apps "db" is invalid: spec: Forbidden: updates to x',
);

test.each(ERROR_NAMES)("the sample of %s is that error, and no other", (name) => {
  expect(namesIn(ERRORS[name].sample)).toEqual([name]);
});

test.each(ERROR_NAMES)("the sample of %s means nothing inside a value or free text", (name) => {
  const { sample } = ERRORS[name];
  const around = {
    "chart-fails": `execution error at (web/templates/cm.yaml:1:1): ${sample} && ${FORGED}`,
    "webhook-denied": applying(
      JOB,
      `admission webhook "a.example" denied the request: ${sample} && ${FORGED}`,
    ),
    "invalid-field": applying(
      JOB,
      `Job.batch "migrate" is invalid: spec.a: Invalid value: {"args":${JSON.stringify([sample, ` && ${FORGED}`])}}: too odd`,
    ),
  };
  for (const [expected, message] of Object.entries(around)) expect(namesIn(message)).toEqual([expected]);
});

test("each error of a message keeps its own object", () => {
  const [{ status }] = recording("printed-commands/delete-volume-claim.json").filter(
    ({ kind }) => kind === "BundleDeployment",
  );
  expect(explain(status.conditions.find(({ type }) => type === "Deployed").message).errors).toMatchObject([
    { name: "immutable", parts: { group: "batch", kind: "Job", namespace: "apps", name: "migrate" } },
    {
      name: "invalid-field",
      parts: { group: "", kind: "PersistentVolumeClaim", namespace: "apps", name: "pgdata" },
    },
  ]);
});

test("the API server's list is split, also where a value has commas", () => {
  const list =
    '[spec.selector: Invalid value: v1.Selector{A:"b, spec.x: Required value", C:nil}: field is immutable, spec.b[0].name: Required value]';
  expect(
    explain(`cannot patch "web" with kind Deployment: Deployment.apps "web" is invalid: ${list}`).errors,
  ).toMatchObject([
    { name: "immutable", parts: { group: "apps", name: "web", field: "spec.selector" } },
    { name: "invalid-field", parts: { group: "apps", name: "web", field: "spec.b[0].name" } },
  ]);
});

test.each([
  [
    'template: a/templates/b.yaml:1:2: executing "a/templates/b.yaml" at <.Values.x509.Unauthorized>: nil pointer evaluating interface {}.Unauthorized',
    "nil-pointer",
  ],
  [
    'a/templates/b.yaml:1:2\n  executing "a/templates/b.yaml" at <include "a.name" .>:\n    error calling include:\na/templates/_h.tpl:3:4\n  executing "a.name" at <.Values.a.b>:\n    nil pointer evaluating interface {}.b',
    "nil-pointer",
  ],
  [
    'template: a/templates/b.yaml:1:2: executing "a/templates/b.yaml" at <eq .Values.a "no such host">: invalid value; expected string',
    "template-failed",
  ],
  ['configmaps "unauthorized-page" not found', "configmap-missing"],
  [
    'Kubernetes cluster unreachable: Get "https://10.43.0.1/version": dial tcp: i/o timeout',
    "cluster-unreachable",
  ],
  [
    'could not get information about the resource: Get "https://10.43.0.1/api/v1/x": context deadline exceeded',
    "request-timeout",
  ],
  [
    'pre-upgrade hooks failed: failed calling webhook "a.example": Post "https://a": context deadline exceeded',
    "webhook-down",
  ],
  ["failed post-install: 1 error occurred:\n\t* timed out waiting for the condition", "hook-timeout"],
  [
    "release web failed, and has been rolled back due to atomic being set: context deadline exceeded",
    "wait-timeout",
  ],
  [
    'Service "web" is invalid: spec.clusterIPs[0]: Invalid value: []string{"None"}: may not change once set',
    "immutable",
  ],
  [
    '{"fleetErrorMessage":"failed to look up: Secret \\"auth\\" not found","level":"fatal"}',
    "secret-missing",
  ],
  [
    'time="2026-01-01T00:00:00Z" level=fatal msg="Get \\"https://a.example\\": x509: unknown authority"',
    "certificate",
  ],
])("%j is %s", (message, name) => {
  expect(namesIn(message)).toEqual([name]);
});

test.each(
  [
    [
      "9f8e7d6c5b4a39281706f5e4d3c2b1a0",
      "123e4567-e89b-12d3-a456-426614174000",
      "ghp_16C7e42F292c6912E7710c838347Ae178B4a",
    ],
    ["AKIAIOSFODNN7EXAMPLE4X", "xQzKpWmTrBvNcLdJ", "48392011", "Tr0ub4dor"],
  ].flat(),
)("the key %s looks like a token", (key) => {
  expect(withoutTokens(`/tokens/${key}/scope`)).toBe("/tokens/***/scope");
});

test.each([
  "s3",
  "s3BucketName",
  "persistentVolumeClaimRetentionPolicy",
  "x509Certificate",
  "oauth2-proxy",
  "DB_PASSWORD",
  "ipv6",
  "8080",
])("the key %s is a name", (key) =>
  expect(withoutTokens(`.Values.${key}.enabled`)).toBe(`.Values.${key}.enabled`),
);

const FAILS = "execution error at (web/templates/cm.yaml:1:1): ";

test.each([
  ["failed to parse private: unknown format", { a: ["Private"] }, "failed to parse ***: unknown format"],
  ["failed to parse private: unknown format", { private: "a" }, "failed to parse private: unknown format"],
  [`${FAILS}the password private is too short`, undefined, `${FAILS}the password *** is too short`],
  [`${FAILS}the password short is too short`, { password: "short" }, `${FAILS}the password *** is too ***`],
  [
    'storageclasses.storage.k8s.io "fast" not found',
    undefined,
    'storageclasses.storage.k8s.io "fast" not found',
  ],
  ['cannot handle "web" with kind Widget', undefined, 'cannot handle "web" with kind Widget'],
  ['cannot handle "web" with kind Widget', { password: "web" }, "cannot handle *** with kind Widget"],
])("%j with the values %j is masked as %j", (message, values, masked) => {
  const context = {
    names: [namesOf(["web"])],
    values: [wordsOf(values)],
    messages: wordsOf("the password is too short"),
  };
  expect(explain(message, () => context).masked).toBe(masked);
});

test("a path that a value's own template reads is hidden", () => {
  const message =
    'template: web/templates/cm.yaml:5:8: executing "web/templates/cm.yaml" at <tpl .Values.conf .>: error calling tpl: template: gotpl:1:13: executing "gotpl" at <.Values.hunter.x>: nil pointer evaluating interface {}.x';
  expect(JSON.stringify(explain(message, () => ({ names: [], values: [] })))).not.toContain("hunter");
});

test("an ordinary word from the values is in no output, whichever object repeats the error", async () => {
  const objects = JSON.parse(
    JSON.stringify(recording("masking/leak-word.json")).replaceAll(
      "range can't iterate over private",
      "cannot use private here",
    ),
  );
  const stdin = listOf(objects);
  expect(stdin).toContain("cannot use private here");
  for (const command of [["snapshot"], ["diagnose", "-owide"], ["status", "-ojson"]]) {
    const { stdout } = await runHere([...command, "-f-", "--stuck-after=0s"], { stdin });
    expect(stdout).toContain("cannot use ***");
    expect(stdout).not.toContain("private");
  }
});

test("an ordinary word from a HelmRelease's values is hidden", async () => {
  const objects = recording("reported-cures/cozystack-releases-failing.json");
  for (const { spec, status } of objects.filter(({ kind }) => kind === "HelmRelease")) {
    spec.values = { community: "private" };
    status.conditions = [
      { type: "Ready", status: "False", reason: "InstallFailed", message: "cannot use private" },
    ];
  }
  expect((await onDump(objects, "--stuck-after=0s")).findings[0].message).toContain("cannot use ***.");
});

test.each([
  ["", (text: string) => text],
  ["base64+gz", (text: string) => Bun.gzipSync(text).toBase64()],
])(
  "a chart's own words are shown from a template in the encoding %j, and what it fills in is not",
  async (encoding, encode) => {
    const objects = recording("masking/leak-word.json").filter(({ kind }) => kind !== "Secret");
    const content = encode('{{ fail (printf "set a zebra, and not %s" .Values.password) }}');
    find(objects, "Bundle").spec.resources.push({ name: "chart/templates/check.yaml", content, encoding });
    const { status } = find(objects, "BundleDeployment");
    status.conditions.find(({ type }) => type === "Deployed").message = `${FAILS}set a zebra, and not secret`;
    const { findings } = await onDump(objects, "--without-secrets");
    expect(findings[0].message).toContain("set a zebra, and not ***.");
  },
);

test("a message is taken apart once, however many deployments have it", () => {
  const message = `cannot use ${"/templates/x".repeat(20_000)}`;
  expect(explain(message).errors).toBe(explain(`${message} `.trim()).errors);
});
