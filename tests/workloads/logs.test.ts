import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { lastErrorIn } from "#workloads/logs.ts";
import { find } from "../helm-controller/dumps.ts";
import { scratchFolder } from "../support/binary.ts";
import { listOf, runHere } from "../support/in-process.ts";
import { recording } from "../support/objects.ts";

test.each([
  ["+ helm install\nError: first\n+ helm upgrade\nError: second\n- more\n+ exit\n", "second\n- more"],
  ['{"level":"error","msg":"Reconciler error","error":"boom"}\n{"level":"info","msg":"fine"}', "boom"],
  [
    'time="now" level=error msg="Failed to register agent: \\"x\\" refused"',
    'Failed to register agent: "x" refused',
  ],
  ['time="now" level=fatal msg="failed" error="why"', "failed: why"],
  ['{"level":"error","msg":"cut off', undefined],
  ["+ echo 'Error: not one'\nall is well", undefined],
])("the last error of %j", (log, error) => expect(lastErrorIn(log)).toBe(error));

/** A support bundle with a Helm Job whose Pod crashes, and that Pod's log. */
function bundleWith(error: string) {
  const objects = recording("reported-symptoms/pod-unschedulable.json");
  const pod = find(objects, "Pod");
  const lastState = { terminated: { exitCode: 1, message: "Installing helm chart" } };
  const state = { waiting: { reason: "CrashLoopBackOff" } };
  pod.status = { phase: "Running", containerStatuses: [{ name: "helm", state, lastState }] };
  const lines = [
    "+ helm install --set password=made-up-heron5",
    `Error: INSTALLATION FAILED: ${error}`,
    "+ exit",
  ];
  const folder = scratchFolder();
  const files = {
    "objects.json": listOf(objects),
    [`logs/kube-system/${pod.metadata.name}/helm.log`]: lines
      .map((line) => `2026-12-25T14:00:00.5Z ${line}\n`)
      .join(""),
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(`${folder}/${path}`), { recursive: true });
    writeFileSync(`${folder}/${path}`, text);
  }
  return folder;
}

test.each([
  ['create: failed to create: namespaces "edge-proxy" not found', "kubectl create namespace edge-proxy"],
  ['Get "https://charts.example.com/index.yaml": dial tcp: lookup charts.example.com: no such host', "DNS"],
  [
    'Unable to continue with install: ConfigMap "settings" in namespace "apps" exists and cannot be imported into the current release: invalid ownership metadata',
    '"takeOwnership":true',
  ],
])("a Helm Job's log tells its faults apart: %s", async (error, cure) => {
  const { stdout } = await runHere(["-f", bundleWith(error), "--stuck-after=0s"]);
  expect(stdout).toContain(cure);
  expect(stdout).not.toContain("made-up-heron5");
});
