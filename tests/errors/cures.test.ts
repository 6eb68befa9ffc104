// What each cure prints, and that a command names only what was read.

import { describe, expect, test } from "bun:test";
import { commandsIn } from "../support/binary.ts";
import { estate } from "../support/fleet.ts";
import { expectGolden } from "../support/golden.ts";
import { onDump } from "../support/in-process.ts";
import { FLAGS, ofAgent, ofJob, REPORTS } from "./reports.ts";

async function findingIn(objects, ...flags: string[]) {
  const { findings } = await onDump(objects, ...FLAGS, "--stuck-after=0s", ...flags);
  return findings.find(({ evidence }) => evidence.errors) ?? findings[0];
}

const commandsFor = async (objects) =>
  commandsIn((await findingIn(objects)).next).map((command) => command.replace(/ --context edge-1$/, ""));

test("each error's sample gives its headline, exit code and commands", async () => {
  const entries = [];
  for (const { title, error, objects } of REPORTS) {
    const { exitCode } = await onDump(objects(), ...FLAGS);
    const { code, message, evidence, next } = await findingIn(objects());
    expect(evidence.errors ?? ["unknown"], title).toEqual([error]);
    const steps = next.flatMap(({ note, command, edit }) => [
      note,
      command && `$ ${command}`,
      edit?.yaml.trimEnd(),
    ]);
    entries.push(
      [`## ${title}: ${code}/${evidence.cause}, exit ${exitCode}`, message, ...steps]
        .filter(Boolean)
        .join("\n"),
    );
  }
  expectGolden("error-cures", `${entries.join("\n\n")}\n`);
});

describe("an object with an immutable field", () => {
  const HELM_3 =
    'cannot patch "main" with kind Cluster: Cluster.postgresql.cnpg.io "main" is invalid: spec.uid: Invalid value: 27: field is immutable';
  const cluster = (apiVersion: string, namespace: string) => ({
    apiVersion,
    kind: "Cluster",
    namespace,
    name: "main",
  });
  const LOOK = "kubectl get cluster.postgresql.cnpg.io -A --field-selector=metadata.name=main --show-labels";

  test.each([
    ["is not among the resources", [], LOOK],
    [
      "is there once",
      [cluster("postgresql.cnpg.io/v1", "db"), cluster("other.io/v1", "apps")],
      "kubectl delete cluster.postgresql.cnpg.io/main -n db",
    ],
    [
      "is in two namespaces",
      [cluster("postgresql.cnpg.io/v1", "db"), cluster("postgresql.cnpg.io/v1", "apps")],
      LOOK,
    ],
    ["has only a namesake of another group", [cluster("other.io/v1", "apps")], LOOK],
  ])("that %s is deleted only if it is known", async (_, resources, command) => {
    const objects = ofAgent(HELM_3, ({ BundleDeployment }) =>
      Object.assign(BundleDeployment.status, { resources }),
    );
    expect(await commandsFor(objects)).toEqual([expect.stringMatching(/^git revert [\da-f]{40}$/), command]);
  });

  test.each([
    ["apps/data /v1", "PersistentVolumeClaim"],
    ["/data /v1", "PersistentVolume"],
    ["/data /v1", "Namespace"],
    ["/data apiextensions.k8s.io/v1", "CustomResourceDefinition"],
  ])("is never deleted if it is %s %s", async (object, kind) => {
    const message = `server-side apply failed for object ${object}, Kind=${kind}: ${kind} "data" is invalid: spec: Forbidden: spec is immutable after creation`;
    expect(await commandsFor(ofAgent(message))).toEqual([expect.stringMatching(/^git revert /)]);
  });

  test("is deleted after the cures of the other errors", async () => {
    const message = `${HELM_3.replace("cannot patch", "server-side apply failed for object db/main postgresql.cnpg.io/v1, Kind=Cluster:")} && failed to create resource: namespaces "billing" not found`;
    expect((await commandsFor(ofAgent(message))).map((command) => command.split(" ", 2).join(" "))).toEqual([
      "git revert",
      "kubectl create",
      "kubectl delete",
    ]);
  });
});

test.each([
  ["is in two namespaces", [{ namespace: "a" }, { namespace: "b" }], /^kubectl get secret -A /],
  ["is not in valuesFrom", [], /^kubectl get secret -A /],
  [
    "has two keys",
    [{ key: "a" }, { key: "b" }],
    /^kubectl create secret generic db -n apps --from-file=a=\S+ --from-file=b=/,
  ],
])("a missing Secret that %s", async (_, references, command) => {
  const objects = ofAgent('secrets "db" not found', ({ BundleDeployment }) => {
    BundleDeployment.spec.options.helm.valuesFrom = references.map((one) => ({
      secretKeyRef: { name: "db", ...one },
    }));
  });
  expect(await commandsFor(objects)).toEqual([expect.stringMatching(command)]);
});

test.each([
  ["escalate", "roles", "rbac.authorization.k8s.io", 'in the namespace "apps"', /^kubectl get /],
  [
    "get",
    "priorityclasses",
    "scheduling.k8s.io",
    "at the cluster scope",
    /^kubectl create clusterrole \S+ --verb=get,list,watch,create,update,patch,delete --resource=priorityclasses.scheduling.k8s.io$/,
  ],
  [
    "create",
    "namespaces",
    "",
    "at the cluster scope",
    /^kubectl create clusterrole \S+ --verb=create --resource=namespaces$/,
  ],
  [
    "patch",
    "namespaces",
    "",
    'in the namespace "apps"',
    / -n apps --verb=patch --resource=namespaces --resource-name=apps$/,
  ],
  [
    "update",
    "deployments/scale",
    "apps",
    'in the namespace "apps"',
    / --verb=update --resource=deployments.apps\/scale$/,
  ],
])(
  "an account that may not %s %s gets no more than Helm needs",
  async (...[verb, resource, group, scope, command]) => {
    const message = `x is forbidden: User "system:serviceaccount:agents:tenant" cannot ${verb} resource "${resource}" in API group "${group}" ${scope}`;
    expect((await commandsFor(ofAgent(message)))[0]).toMatch(command);
  },
);

test("a release is named as its options name it, where a final error has blanked the status", async () => {
  const objects = ofAgent(
    "another operation (install/upgrade/rollback) is in progress",
    ({ BundleDeployment }) => {
      BundleDeployment.status.release = "";
      BundleDeployment.spec.options.namespace = "fenced";
    },
  );
  expect(await commandsFor(objects)).toEqual([
    "helm history web -n fenced --kube-context edge-1",
    "helm rollback web REVISION --server-side=false -n fenced --kube-context edge-1",
  ]);
});

test.each([
  [{ paths: ["web"] }, [], "web/fleet.yaml"],
  [{ paths: ["/web/"] }, [], "web/fleet.yaml"],
  [{ paths: ["web"] }, ["fleet.yml"], "web/fleet.yml"],
  [{ bundles: [{ base: ".", options: "web.yaml" }] }, [], "web.yaml"],
  [{ paths: ["w*"] }, [], undefined],
  [{ paths: ["."] }, [], undefined],
  [{ paths: [] }, [], undefined],
  [{ paths: ["web"], bundles: [{ base: "other" }] }, [], undefined],
])("with %j and the files %j, an edit of shop-web goes to %s", async (spec, files, file) => {
  const objects = ofAgent('no matches for kind "Widget"', ({ GitRepo, Bundle }) => {
    Object.assign(GitRepo.spec, spec);
    Bundle.spec.resources.push(...files.map((name) => ({ name })));
  });
  const { edit } = (await findingIn(objects)).next[0];
  expect([edit.file, edit.bundles]).toEqual([file, ["shop-web"]]);
});

test.each([
  ["v0.16.1", undefined, ["helmRepoURLRegex"]],
  ["v0.16.1", "charts.example.com", ["helmRepoURLRegex"]],
  ["v0.16.1", "https://charts", ["PASSWORD"]],
  ["v0.15.1", undefined, ["PASSWORD"]],
  ["latest", undefined, ["helmRepoURLRegex", "PASSWORD"]],
])("a 401 on Fleet %s with the pattern %s changes %j", async (tag, helmRepoURLRegex, changed) => {
  const message =
    'failed reading resources for "web": failed to resolve URL of repo=https://charts.example.com chart=shop version=2: error code: 401';
  const objects = ofJob(message, { helmRepoURLRegex });
  objects.find(({ kind }) => kind === "Deployment").spec.template.spec.containers[0].image =
    `rancher/fleet:${tag}`;
  expect((await commandsFor(objects)).join().match(/helmRepoURLRegex|PASSWORD/g)).toEqual(changed);
});

test("a redeploy names the Bundle only where each of its clusters needs one", async () => {
  const stepsWith = async (noted: number) => {
    const objects = estate("ws", { clusters: 2 }).objects();
    const deployments = objects.filter(({ kind }) => kind === "BundleDeployment");
    for (const { metadata, spec } of deployments.slice(0, noted))
      metadata.annotations = { "fleetdoctor/release-unverified": `${spec.deploymentID} 1` };
    const { findings } = await onDump(objects);
    return findings.find(({ code }) => code === "release-unverified").next[1].command;
  };
  expect(await stepsWith(1)).toStartWith("kubectl fleetdoctor heal bd/");
  expect(await stepsWith(Number.POSITIVE_INFINITY)).toStartWith("kubectl fleetdoctor heal bundle/");
});
