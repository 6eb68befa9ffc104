// Jobs that never end, releases that stay pending, and values that Helm cannot read.
import { expect, test } from "bun:test";
import { onDump } from "../support/in-process.ts";
import { recording } from "../support/objects.ts";

function edited(name: string, kind: string, edit) {
  const objects = recording(`reported-symptoms/${name}.json`);
  edit(objects.findLast((object) => object.kind === kind));
  return objects;
}

const findingOf = async (objects, code: string, ...args: string[]) =>
  (await onDump(objects, ...args)).findings.find((finding) => finding.code === code);

test("a Job is a wait at first, and its Pod's reason is given even then", async () => {
  const report = await onDump(recording("reported-symptoms/pod-unschedulable.json"), "--stuck-after=24h");
  expect(report).toMatchObject({
    findings: [],
    waiting: [{ cause: "unschedulable", message: expect.stringContaining("CriticalAddonsOnly") }],
  });
});

test("an image that cannot be pulled is named", async () => {
  const waiting = {
    reason: "ImagePullBackOff",
    message: 'Back-off pulling image "mirror.example/klipper-helm:v1"',
  };
  const objects = edited("pod-unschedulable", "Pod", (pod) =>
    Object.assign(pod, { status: { containerStatuses: [{ state: { waiting } }] } }),
  );
  expect((await findingOf(objects, "helm-job-stuck")).message).toContain("mirror.example/klipper-helm:v1");
});

test("a Secret that keeps the Pod from starting is named", async () => {
  const status = { containerStatuses: [{ state: { waiting: { reason: "ContainerCreating" } } }] };
  const objects = edited("pod-unschedulable", "Pod", (pod) => Object.assign(pod, { status }));
  objects.find(({ kind }) => kind === "HelmChart").spec.authSecret = { name: "chart-login" };
  objects.find(({ kind }) => kind === "Secret").data = {};
  expect((await findingOf(objects, "helm-job-stuck")).message).toContain("Secret chart-login was not found");
});

test("a Job that may not create its Pod says why", async () => {
  const objects = recording("reported-symptoms/pod-unschedulable.json").filter(({ kind }) => kind !== "Pod");
  const { namespace, name, uid } = objects.find(({ kind }) => kind === "Job").metadata;
  const event = {
    reason: "FailedCreate",
    message: "pods is forbidden: exceeded quota: compute",
    involvedObject: { kind: "Job", name, uid },
  };
  objects.push({ apiVersion: "v1", kind: "Event", metadata: { namespace, name: "refused" }, ...event });
  expect((await findingOf(objects, "helm-job-stuck")).message).toContain("quota compute is used up");
});

test("a Pod that is at work gets the chart's own timeout", async () => {
  const objects = edited("pod-unschedulable", "Pod", (pod) =>
    Object.assign(pod, { status: { phase: "Running" } }),
  );
  expect(await findingOf(objects, "helm-job-stuck")).toBeDefined();
  objects.find(({ kind }) => kind === "HelmChart").spec.timeout = "6h";
  expect(await findingOf(objects, "helm-job-stuck")).toBeUndefined();
});

test.each([
  ["failed", true],
  ["pending-install", true],
  ["uninstalling", true],
  ["pending-upgrade", false],
])("a bootstrap chart whose release is %s is uninstalled next: %p", async (status, isUninstalled) => {
  const objects = edited("reinstall-pending", "Secret", ({ metadata }) =>
    Object.assign(metadata.labels, { status }),
  );
  expect((await findingOf(objects, "helm-release-stuck")).impact.includes("WILL UNINSTALL")).toBe(
    isUninstalled,
  );
});

test.each([
  ["a: 1\na: 2\n", undefined],
  ["host: %{KUBERNETES_API}%\n", undefined],
  ["a: !custom 1\n", undefined],
  ["# nothing\n", undefined],
  ["- a\n", "it is not a YAML map"],
  ["a:\n\tb: made-up-secret\n", expect.stringContaining("line 2")],
])("of the values %j, Helm says %p", async (valuesContent, problem) => {
  const objects = edited("values-not-yaml", "HelmChartConfig", ({ spec }) =>
    Object.assign(spec, { valuesContent }),
  );
  const finding = await findingOf(objects, "helm-values-invalid");
  expect(finding?.evidence.problem).toEqual(problem);
  expect(JSON.stringify(finding ?? {})).not.toContain("made-up");
});
