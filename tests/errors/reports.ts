// Each error's sample, put where a system reports it.

import { ERROR_NAMES, ERRORS } from "#analysis/errors/catalogue.ts";
import { ERROR_CURES } from "#systems/cozystack/checks/error-cures.ts";
import { ERROR_CURES as FLEET_CURES } from "#systems/fleet/checks/cures/error-cures.ts";
import { ERROR_CURES as HELM_CONTROLLER_CURES } from "#systems/helm-controller/checks/error-cures.ts";
import { find, without } from "../helm-controller/dumps.ts";
import { recording } from "../support/objects.ts";

/** The errors are ten seconds old, so only one that waiting cannot cure gives exit code 1. */
const SINCE = "2026-12-25T16:00:00Z";
export const FLAGS = ["--without-secrets", "--now=2026-12-25T16:00:10Z"];

const condition = (type: string, message: string, status = "False") => ({
  type,
  status,
  message,
  lastUpdateTime: SINCE,
});

/** The GitRepo shop, whose Bundle shop-web runs on edge-1, with what `edit` does to its objects. */
export function shop(edit) {
  const objects = without(recording("printed-commands/login-not-sent.json"), "Secret", "Job");
  const byKind = Object.fromEntries(objects.map((object) => [object.kind, object]));
  Object.assign(byKind.GitRepo.status, {
    gitJobStatus: "Current",
    conditions: [],
    lastPollingTriggered: SINCE,
  });
  byKind.GitRepo.status.commit = byKind.Bundle.metadata.labels["fleet.cattle.io/commit"];
  byKind.GitRepo.status.pollingCommit = byKind.GitRepo.status.commit;
  for (const { metadata } of objects) metadata.managedFields = [{ manager: "test", time: SINCE }];
  edit(byKind);
  return objects;
}

export const ofAgent = (message: string, edit = (_) => {}) =>
  shop((objects) => {
    const { spec, status } = objects.BundleDeployment;
    spec.options.helm.valuesFrom = [
      { secretKeyRef: { namespace: "data", name: "db-values", key: "prod.yaml" } },
      { configMapKeyRef: { name: "site-values" } },
    ];
    Object.assign(spec.options.helm, { releaseName: "web", timeoutSeconds: 900 });
    Object.assign(status, {
      appliedDeploymentID: "s-0:0",
      release: "apps/web:1",
      conditions: [condition("Deployed", message)],
    });
    edit(objects);
  });

export const ofJob = (message: string, spec = {}) =>
  shop(({ GitRepo }) => {
    Object.assign(GitRepo.spec, spec);
    Object.assign(GitRepo.status, {
      gitJobStatus: "Failed",
      conditions: [condition("Stalled", message, "True")],
    });
  });

const ofPoll = (message: string) =>
  shop(({ GitRepo }) => Object.assign(GitRepo.status, { conditions: [condition("GitPolling", message)] }));

const ofBundle = (message: string) =>
  shop(({ Bundle }) => Object.assign(Bundle.status, { conditions: [condition("Ready", message)] }));

const REFUSALS = ["quota", "webhook-down", "namespace-terminating"];

/** The scheduler and the API server keep the Job's Pod from starting. Any other error is in Helm's log. */
function ofHelmJob(error: string, message: string) {
  const objects = recording("reported-symptoms/pod-unschedulable.json");
  const pod = find(objects, "Pod");
  const stuck = (waiting: object, lastState = {}) => {
    pod.status = { phase: "Pending", containerStatuses: [{ name: "helm", state: { waiting }, lastState }] };
    return objects;
  };
  if (error.startsWith("image")) {
    pod.spec.containers[0].image = "registry.example.com/web:1.2";
    return stuck({ reason: "ErrImagePull", message });
  }
  if (!REFUSALS.includes(error) && !/^\d+\/\d+ nodes/.test(message))
    return stuck(
      { reason: "CrashLoopBackOff" },
      { terminated: { exitCode: 1, message: `Error: ${message}` } },
    );
  pod.status.conditions.find(({ type }) => type === "PodScheduled").message = message;
  if (/^\d+\/\d+ nodes/.test(message)) return objects;
  const { name, namespace, uid } = find(objects, "Job").metadata;
  const event = { reason: "FailedCreate", message, involvedObject: { kind: "Job", name, namespace, uid } };
  return [
    ...without(objects, "Pod"),
    { apiVersion: "v1", kind: "Event", metadata: { name: "refused", namespace }, ...event },
  ];
}

function ofHelmRelease(message: string) {
  const objects = recording("reported-cures/cozystack-releases-failing.json");
  const { status } = objects.find(
    ({ kind, metadata }) => kind === "HelmRelease" && metadata.name === "storage-operator",
  );
  status.conditions = [{ type: "Ready", status: "False", reason: "InstallFailed", message }];
  return objects.filter(
    ({ kind, metadata }) => kind !== "HelmRelease" || metadata.name === "storage-operator",
  );
}

const IN_CHART =
  'failed to process bundle: failed reading resources for "web": failed to resolve URL of repo=https://charts.example.com chart=shop version=2.0.0: ';
const OF_CHARTS = ["login", "certificate", "chart-version"];

/** One for each cure of each system, so a new cure is tested without a change here. */
export const REPORTS = ERROR_NAMES.flatMap((error) => {
  const { sample } = ERRORS[error];
  const fleet = FLEET_CURES[error];
  const chartSample = sample.includes(" chart=") ? sample : IN_CHART + sample.replace(/^Get \S+ /, "");
  const places = {
    agent: (fleet.ofAgent || error === "unknown") && (() => ofAgent(sample)),
    poll: fleet.ofOrigin && !sample.includes(" chart=") && (() => ofPoll(sample)),
    job: OF_CHARTS.includes(error) && (() => ofJob(chartSample)),
    bundle: fleet.ofBundle && (() => ofBundle(sample)),
    "helm-controller": HELM_CONTROLLER_CURES[error] !== "none" && (() => ofHelmJob(error, sample)),
    cozystack: ERROR_CURES[error] !== "none" && (() => ofHelmRelease(sample)),
  };
  return Object.entries(places).flatMap(([place, objects]) =>
    objects ? { title: `${error} of ${place}`, error, place, objects } : [],
  );
});
