// Each finding code and each cause has an input that raises it, and a similar one that does not.

import { find, series, without, writeDump } from "../helm-controller/dumps.ts";
import { liveLease } from "../support/fleet.ts";
import { recording } from "../support/objects.ts";
import { recordedReleases } from "../support/recorded-releases.ts";
import { downstreamFile } from "../support/releases.ts";

/** A recording, with each object of `kind` changed by `edit`. */
const dump = (path: string, kind?: string, edit?) => () => {
  const objects = recording(`${path}.json`);
  for (const object of objects) if (object.kind === kind) edit(object);
  return objects;
};
const fleet = (name: string, ...edit) => dump(`fleet/v0.16.1/${name}`, ...edit);
const stall = (name: string, ...edit) => fleet(`stalls/${name}`, ...edit);
const helm = (name: string, ...edit) => dump(`helm-controller/${name}`, ...edit);
const cozy = (name: string, ...edit) => dump(`cozystack/${name}`, ...edit);

const field = (name: string, ...edit) => dump(`reported-symptoms/${name}`, ...edit);

const failing = (type: string, message: string) => (object) => {
  object.status.conditions = [{ type, status: "False", message }];
};
const pause = ({ spec }) => Object.assign(spec, { paused: true });
const staged = (maxUnavailable: number) => () => {
  const objects = fleet("healthy")();
  for (const { kind, spec } of objects) if (kind === "Bundle") spec.rolloutStrategy = { maxUnavailable };
  find(objects, "BundleDeployment").spec.stagedDeploymentID += "0";
  return objects;
};
const podRefused = () => {
  const objects = without(field("pod-unschedulable")(), "Pod");
  const { name, namespace, uid } = find(objects, "Job").metadata;
  const event = {
    reason: "FailedCreate",
    message: "exceeded quota: pods",
    involvedObject: { kind: "Job", name, namespace, uid },
  };
  return [
    ...objects,
    { apiVersion: "v1", kind: "Event", metadata: { name: "refused", namespace }, ...event },
  ];
};
const neverRun = () => {
  const objects = without(field("pod-unschedulable")(), "Pod", "Secret", "ConfigMap");
  find(objects, "Job").metadata.name = "another";
  return objects;
};
const rivals = () => {
  const [newest, ...earlier] = series("v0.15.8/secret-corrupted", [10, 5, 0], (items, index) => {
    find(items, "Job").spec.template.spec.containers[0].image = `klipper-helm:${index % 2}`;
  });
  return Object.assign(newest, { flags: earlier.flatMap((items) => ["-f", writeDump(items)]) });
};
const waitingPod = (reason: string, lastState = {}) =>
  field("pod-unschedulable", "Pod", (pod) => {
    pod.status = {
      phase: "Pending",
      containerStatuses: [{ name: "helm", lastState, restartCount: 3, state: { waiting: { reason } } }],
    };
  });
const cure = (name: string, ...edit) => dump(`reported-cures/${name}`, ...edit);
const failingRelease = (spec: object, conditions?: object[]) =>
  cure("cozystack-releases-failing", "HelmRelease", (release) => {
    if (release.metadata.name !== "storage-operator") return;
    Object.assign(release.spec, spec);
    release.status.conditions = conditions ?? release.status.conditions;
  });
const HEALTHY = fleet("healthy");
/** Without a time, the Lease is as new as the dump's last check-in. */
const withLease = (renewTime?: string) => () => {
  const objects = without(HEALTHY(), "Lease");
  const { lastSeen } = find(objects, "Cluster").status.agent;
  return [
    ...objects,
    { ...liveLease(), spec: { renewTime: renewTime ?? lastSeen, leaseDurationSeconds: 3600 } },
  ];
};
const MISMATCH = "targeting error: hash mismatch between secret and bundledeployment";

/** One Bundle of the recordings with releases. `edit` gets both clusters' objects. */
const release = (name: string, edit?) => () => {
  const recorded = recordedReleases();
  edit?.(recorded);
  return Object.assign(recorded.management, {
    flags: [`bundle/${name}`, downstreamFile(recorded.downstream)],
  });
};
const noted = ({ metadata, spec }) => {
  metadata.annotations = { "fleetdoctor/release-unverified": `${spec.deploymentID} 1` };
};

const rootCause = (name: string, ...edit) => dump(`reported-root-causes/${name}`, ...edit);

/** One Bundle of the estate with broken workloads. `edit` gets the Bundle's newest Pod, and its cluster's objects. */
const workload = (name: string, edit?) => () => {
  const downstream = recording("workloads/edge-1.json");
  const pod = downstream.findLast(({ kind, metadata }) => kind === "Pod" && metadata.labels.app === name);
  edit?.(pod, downstream);
  return Object.assign(recording("workloads/management.json"), {
    flags: [`bundle/${name}`, downstreamFile(downstream)],
  });
};
const waitingFor = (reason: string, message: string) => (pod) => {
  pod.status.containerStatuses[0].state = { waiting: { reason, message } };
};
const pulling = (answer: string) =>
  workload("mail", (pod) =>
    waitingFor(
      "ErrImagePull",
      `failed to pull and unpack image "${pod.spec.containers[0].image}": ${answer}`,
    )(pod),
  );
const named = (objects, kind: string, name: string) =>
  objects.find((object) => object.kind === kind && object.metadata.name.startsWith(name));
const notMounted = (pod, objects) => {
  const { name, namespace, uid } = pod.metadata;
  waitingFor("ContainerCreating", "")(pod);
  objects.push({
    apiVersion: "v1",
    kind: "Event",
    metadata: { name: "mount", namespace },
    involvedObject: { kind: "Pod", name, namespace, uid },
    type: "Warning",
    reason: "FailedMount",
    message: 'MountVolume.SetUp failed for volume "data" : rpc error',
  });
};
const cutOff = () => {
  const objects = workload("mail", (_, downstream) => {
    const { status } = Object.assign(named(downstream, "Job", "orders-migrate"), { spec: {} });
    status.conditions = [{ type: "Failed", status: "True", reason: "DeadlineExceeded" }];
  })();
  const [resource] = named(objects, "BundleDeployment", "mail").status.nonReadyStatus;
  Object.assign(resource, { apiVersion: "batch/v1", kind: "Job", name: "orders-migrate" });
  return objects;
};
const unlabelled = (labels?: object) => () => {
  const objects = rootCause("healthy-escaped-dollar")();
  find(objects, "Cluster").metadata.labels = labels;
  return objects;
};

const WORKLOAD_ROWS = {
  "image-missing": [workload("cart"), pulling("401 Unauthorized")],
  "image-login": [pulling("401 Unauthorized"), workload("cart")],
  "image-pull": [pulling("i/o timeout"), workload("cart")],
  crash: [workload("till"), workload("search")],
  "out-of-memory": [
    workload("till", ({ status }) =>
      Object.assign(status.containerStatuses[0].lastState.terminated, { reason: "OOMKilled", exitCode: 137 }),
    ),
    workload("till"),
  ],
  "config-missing": [workload("mail"), workload("mail", notMounted)],
  "container-refused": [workload("mail", waitingFor("CreateContainerError", "no command")), workload("mail")],
  "account-missing": [workload("audit"), workload("mail")],
  probe: [workload("search"), workload("till")],
  mount: [workload("mail", notMounted), workload("mail")],
  "claim-pending": [workload("stock"), workload("ledger")],
  unschedulable: [workload("ledger"), workload("stock")],
  "pod-refused": [
    workload("audit", (_, objects) => {
      for (const condition of named(objects, "ReplicaSet", "audit").status.conditions)
        condition.message = 'pods "audit-1" is forbidden: exceeded quota: team, requested: pods=1';
    }),
    workload("audit"),
  ],
  "node-not-ready": [
    workload("mail", (pod, objects) => {
      pod.status.containerStatuses = [];
      find(objects, "Node").status.conditions = [{ type: "Ready", status: "Unknown" }];
    }),
    workload("mail", ({ status }) => Object.assign(status, { containerStatuses: [] })),
  ],
  "job-failed": [cutOff, workload("mail")],
  "stale-status": [
    workload("mail", (_, objects) => {
      named(objects, "Deployment", "mail").status = {
        ...named(objects, "Deployment", "price").status,
        observedGeneration: named(objects, "Deployment", "mail").metadata.generation,
      };
    }),
    workload("mail"),
  ],
};

export const GRID = {
  ...Object.fromEntries(
    Object.entries(WORKLOAD_ROWS).map(([cause, row]) => [`deployment-not-ready/${cause}`, row]),
  ),
  "file-not-deployed": [rootCause("manifests-beside-chart"), rootCause("healthy-regex-and-dependency")],
  "values-not-rendered": [unlabelled(), unlabelled({ site: "north" })],
  "helm-config-emptied": [
    rootCause("chart-config-wiped"),
    rootCause("chart-config-wiped", "HelmChartConfig", ({ spec }) =>
      Object.assign(spec, { valuesContent: "replicas: 2" }),
    ),
  ],
  "release-values-differ": [release("old-values-running"), release("healthy-upgraded")],
  "release-values-differ/no-values": [release("defaults-running"), release("healthy-no-values")],
  "release-values-differ/other-values": [release("old-values-running"), release("rolled-back-by-hand")],
  "release-values-differ/values-removed": [release("values-removed"), release("healthy-no-values")],
  "release-values-differ/values-from-changed": [
    release("values-from-changed"),
    release("healthy-values-from"),
  ],
  "release-values-differ/changed-outside-fleet": [
    release("upgraded-by-hand"),
    release("healthy-drift-corrected"),
  ],
  "release-missing": [release("uninstalled-by-hand"), release("healthy-release-name")],
  "release-stuck": [
    release("healthy", ({ record }) =>
      Object.assign(record("healthy").metadata.labels, { status: "uninstalling" }),
    ),
    release("upgrade-failed"),
  ],
  "release-unverified": [
    fleet("healthy", "BundleDeployment", noted),
    release("healthy", ({ deployment }) => noted(deployment("healthy"))),
  ],
  "options-hash-mismatch": [fleet("secret-corrupted"), HEALTHY],
  "options-secret-missing": [fleet("secret-missing"), fleet("healthy-helmop")],
  "live-values-lost": [fleet("live-values-lost"), fleet("healthy-created-paused")],
  "live-values-stale": [fleet("old-secret-restored"), fleet("held-partition")],
  "regeneration-pending": [
    fleet("held-hash-cleared", "BundleDeployment", ({ spec }) =>
      Object.assign(spec, { deploymentID: "fleetdoctor-regenerate:0" }),
    ),
    fleet("held-hash-cleared"),
  ],
  "options-secret-orphaned": [
    fleet("healthy", "BundleDeployment", ({ metadata }) => Object.assign(metadata, { uid: "new" })),
    HEALTHY,
  ],
  "bundle-values-missing": [fleet("bundle-values-missing"), fleet("healthy-helmop")],
  "bundle-values-mismatch": [fleet("bundle-values-stale"), HEALTHY],
  "bundle-stuck-deleting": [fleet("stuck-deleting"), HEALTHY],
  "bundle-name-clash": [fleet("name-clash"), fleet("healthy-helmop")],
  "resource-overlap": [fleet("overlap-taken-over"), HEALTHY],
  "labels-out-of-sync": [stall("labels-out-of-sync"), HEALTHY],
  "deployment-not-ready": [field("not-ready"), stall("dependency-not-ready")],
  "deployment-modified": [field("modified"), field("modified", "BundleDeployment", pause)],
  "agent-offline": [stall("paused"), stall("agent-offline")],
  "no-cluster-targeted": [field("no-cluster-matches"), field("bundle-pasted-alone")],
  "release-name-too-long": [
    field("long-name-uninstalled"),
    field("long-name-uninstalled", "Deployment", ({ spec }) =>
      Object.assign(spec.template.spec.containers[0], { image: "rancher/fleet:v0.15.6" }),
    ),
  ],
  "rollout-stalled/not-accepted": [field("gitrepo-not-accepted"), fleet("name-clash")],
  "rollout-stalled/polling-stopped": [
    field("polling-stopped"),
    field("polling-stopped", "GitRepo", ({ spec }) => Object.assign(spec, { pollingInterval: "2h0m0s" })),
  ],
  "rollout-stalled/chart-repo-unreachable": [
    field("helmop-not-accepted", "HelmOp", failing("Polled", "no such host")),
    fleet("healthy-helmop"),
  ],
  "rollout-stalled/helmop-not-reconciled": [
    field("helmop-not-accepted", "HelmOp", ({ status }) => Object.assign(status, { conditions: [] })),
    fleet("healthy-helmop"),
  ],
  "rollout-stalled/content-mismatch": [field("content-checksum"), stall("content-missing")],
  "rollout-stalled/cluster-not-imported": [field("cluster-not-imported"), stall("agent-offline")],
  "rollout-stalled/unknown": [
    field("gitrepo-no-job", "BundleDeployment", failing("Monitored", "something new")),
    field("healthy-paused"),
  ],
  "helm-job-stuck": [field("pod-unschedulable"), field("values-not-yaml")],
  "helm-job-stuck/unschedulable": [field("pod-unschedulable"), waitingPod("ImagePullBackOff")],
  "helm-job-stuck/not-starting": [waitingPod("ImagePullBackOff"), field("pod-unschedulable")],
  "helm-job-stuck/crashing": [
    waitingPod("CrashLoopBackOff", { terminated: { exitCode: 1 } }),
    waitingPod("ImagePullBackOff"),
  ],
  "helm-job-stuck/running": [helm("v0.15.5/thrash-1"), helm("v0.15.5/healthy")],
  "helm-job-stuck/suspended": [
    helm("v0.15.5/thrash-1", "Job", (job) =>
      Object.assign(job, { spec: { ...job.spec, suspend: true }, status: {} }),
    ),
    helm("v0.15.5/thrash-1"),
  ],
  "helm-job-stuck/no-pod": [podRefused, field("pod-unschedulable")],
  "helm-job-stuck/no-job": [neverRun, field("pod-unschedulable")],
  "helm-job-thrash/edited-source": [helm("v0.15.5/stale-key"), helm("v0.15.5/thrash-3")],
  "helm-job-thrash/key-order": [helm("v0.15.5/thrash-3"), helm("v0.15.5/stale-key")],
  "helm-job-thrash/unknown": [field("revision-check-loop"), helm("v0.15.5/thrash-3")],
  "helm-job-thrash/unlabelled-release": [helm("v0.17.7/unlabelled-release-loop-2"), helm("v0.17.7/healthy")],
  "helm-job-thrash/rival-controllers": [rivals, helm("v0.15.5/thrash-3")],
  "rollout-stalled/random-values": [
    dump("object-verdicts/random-values"),
    dump("object-verdicts/random-values", "BundleDeployment", ({ status }) =>
      Object.assign(status, { release: "apps/web:1" }),
    ),
  ],
  "rollout-stalled/field-conflict": [
    stall("agent-not-applying", "BundleDeployment", failing("Deployed", "Apply failed with 1 conflict")),
    stall("agent-not-applying"),
  ],
  "helm-release-missing": [cure("crd-release-gone"), helm("v0.17.3/healthy")],
  "customization-shadowed": [cure("customization-shadowed"), cure("healthy-specific-then-default")],
  "long-pause": [cure("managed-chart-left-paused"), field("healthy-paused")],
  "gitrepo-bundle-missing": [
    cure("object-deleted-by-hand", "GitRepo", ({ spec }) => spec.paths.push("db")),
    cure("object-deleted-by-hand", "GitRepo", ({ spec }) => spec.paths.push("d*")),
  ],
  "rollout-stalled/webhook-lost": [
    cure("webhook-commit-lost"),
    cure("webhook-commit-lost", "GitRepo", ({ spec }) => Object.assign(spec, { disablePolling: false })),
  ],
  "helmrelease-not-ready": [cure("cozystack-releases-failing"), cozy("v1.6.2/healthy")],
  "helmrelease-not-ready/release-failed": [
    cure("cozystack-releases-failing"),
    failingRelease({ suspend: true }),
  ],
  "helmrelease-not-ready/release-suspended": [
    failingRelease({ suspend: true }),
    cure("cozystack-releases-failing"),
  ],
  "helmrelease-not-ready/release-dependency": [
    failingRelease({ dependsOn: [{ name: "storage" }] }, [
      { type: "Ready", status: "False", reason: "DependencyNotReady" },
    ]),
    cure("cozystack-releases-failing"),
  ],
  "helmrelease-not-ready/release-not-reconciled": [
    failingRelease({}, []),
    cure("cozystack-releases-failing"),
  ],
  "package-not-ready": [
    dump("false-alarms-and-all-clears/package-not-ready", "Package", ({ status }) =>
      Object.assign(status.conditions[0], { lastTransitionTime: "2026-12-25T12:00:00Z" }),
    ),
    dump("false-alarms-and-all-clears/package-not-ready", "Package", ({ status }) =>
      Object.assign(status.conditions[0], { status: "True" }),
    ),
  ],
  "controller-down": [withLease("2026-01-01T00:00:00.000000Z"), withLease(undefined)],
  "helm-release-stuck": [field("job-done-release-pending"), field("dotted-keys")],
  "helm-values-invalid": [field("values-not-yaml"), field("abort-policy")],
  "helm-values-dotted-key": [field("dotted-keys"), field("values-not-yaml")],
  "helm-chart-stuck-deleting": [field("chart-stuck-deleting"), helm("v0.15.5/unmanaged")],
  "rollout-stalled": [stall("agent-offline"), stall("paused")],
  "rollout-stalled/git-unreachable": [stall("git-unreachable"), stall("commit-not-applied")],
  "rollout-stalled/gitrepo-not-reconciled": [
    stall("gitrepo-not-reconciled"),
    stall("gitrepo-not-reconciled", "GitRepo", pause),
  ],
  "rollout-stalled/commit-not-applied": [
    stall("commit-not-applied"),
    stall("commit-not-applied", "GitRepo", pause),
  ],
  "rollout-stalled/force-sync-unapplied": [stall("force-sync-unapplied"), stall("gitrepo-not-reconciled")],
  "rollout-stalled/no-controller": [stall("no-controller"), stall("template-error")],
  "rollout-stalled/template-error": [stall("template-error"), stall("paused")],
  "rollout-stalled/bundle-error": [
    fleet("healthy", "Bundle", failing("Ready", "something new")),
    stall("dependency-not-ready"),
  ],
  "rollout-stalled/stale-error": [
    fleet("healthy", "Bundle", failing("Ready", MISMATCH)),
    dump("fleet/v0.13.15/secret-corrupted"),
  ],
  "rollout-stalled/bundle-not-reconciled": [
    fleet("healthy", "Bundle", ({ metadata }) => metadata.generation++),
    dump("fleet/v0.13.15/corrupted-then-new-commit"),
  ],
  "rollout-stalled/content-missing": [stall("content-missing"), stall("agent-not-applying")],
  "rollout-stalled/partition-held": [stall("partition-held"), stall("partition-held", "Bundle", pause)],
  "rollout-stalled/max-unavailable-zero": [staged(0), staged(1)],
  "rollout-stalled/agent-offline": [stall("agent-offline"), stall("agent-not-applying")],
  "rollout-stalled/agent-not-applying": [stall("agent-not-applying"), stall("agent-offline")],
  "rollout-stalled/helm-error": [stall("helm-error-chain"), stall("lock-rolled-back")],
  "rollout-stalled/helm-lock": [
    stall(
      "agent-not-applying",
      "BundleDeployment",
      failing("Deployed", "another operation (upgrade) is in progress"),
    ),
    stall("lock-rolled-back"),
  ],
  "rollout-stalled/dependency-not-ready": [stall("dependency-not-ready"), stall("helm-error-chain")],
  "rollout-stalled/dependency-missing": [stall("dependency-missing"), stall("dependency-cycle")],
  "rollout-stalled/dependency-cycle": [stall("dependency-cycle"), stall("helm-error-chain")],
  "rollout-stalled/bundle-gone": [stall("bundle-gone"), fleet("stuck-deleting")],
  "rollout-stalled/cluster-gone": [stall("cluster-gone"), stall("agent-offline")],
  "helm-job-thrash": [helm("v0.15.5/thrash-3"), helm("v0.15.5/thrash-1")],
  "helm-stringdata-risk": [helm("v0.15.5/two-keys-settled"), helm("v0.15.8/healthy")],
  "helm-job-failed": [helm("v0.17.7/job-failed"), helm("v0.17.7/healthy")],
  "helm-values-stale-key": [helm("v0.15.5/stale-key"), helm("v0.15.5/healthy")],
  "helm-values-secret-drift": [helm("v0.17.7/secret-corrupted"), helm("v0.17.7/uninstalling")],
  "helm-config-hash-mismatch": [helm("v0.15.5/edited-while-controller-down"), helm("v0.15.5/unmanaged")],
  "config-hash-stale": [cozy("v1.6.2/stale-hash"), cozy("v1.6.2/healthy")],
  "config-change-undelivered": [
    cozy("v1.6.2/release-annotation-only"),
    cozy("commit-02d0404/release-annotation-only"),
  ],
  "stringdata-writer": [helm("stringdata-writers"), HEALTHY],
};
