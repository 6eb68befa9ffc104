import { defineCauses } from "#analysis/cause.ts";

const OF_CHART = { object: "HelmChart", canPassByItself: true, holdsBackWait: "always" } as const;

export const THRASH_CAUSES = defineCauses({
  "key-order": {
    ...OF_CHART,
    summary:
      "An old controller hashes the keys of the values in random order, and takes each new order for a change.",
    cure: "Upgrade helm-controller. Until then, leave only one key, with the edit that the finding helm-stringdata-risk prints.",
  },
  "unlabelled-release": {
    ...OF_CHART,
    summary:
      "The Job's image does not put the configHash label on the release, so the controller runs the Job again.",
    cure: "Use the job image that ships with the controller.",
  },
  "edited-source": {
    ...OF_CHART,
    summary: "Something keeps editing the HelmChart, its HelmChartConfig or a Secret with its values.",
    cure: "Stop the program that makes those edits. `inspect` shows who wrote last.",
  },
  "rival-controllers": {
    ...OF_CHART,
    summary: "Two controllers want different Jobs, and each replaces the other's.",
    cure: "Give every server the same version and settings, or stop the second controller.",
  },
  unknown: {
    ...OF_CHART,
    summary: "The replaced Jobs are gone, and what is left of them does not show why they were replaced.",
    cure: "Run `diagnose --observe 30s`, which compares the next Jobs.",
    untested: "The cause is tested on recordings only.",
  },
});

export const JOB_CAUSES = defineCauses({
  unschedulable: {
    ...OF_CHART,
    summary: "No node can take the Job's Pod.",
    cure: "Give the Pod a node with enough room, and without the taint that the finding names.",
    untested: "The test would need real nodes.",
  },
  "not-starting": {
    ...OF_CHART,
    summary: "The container of the Job's Pod does not start.",
    cure: "Create the Secret that the finding names, or set spec.jobImage to an image that the nodes can pull.",
  },
  crashing: {
    ...OF_CHART,
    summary: "Helm fails, and the Job's Pod restarts again and again.",
    cure: "Read Helm's error in the Pod's log, and correct that. For an error that it knows, the finding prints the cure.",
  },
  running: {
    ...OF_CHART,
    summary: "The Job's Pod has been running for longer than the HelmChart's timeout.",
    cure: "Read the Pod's log to see what Helm waits for.",
    untested: "Reading a log needs a kubelet.",
  },
  suspended: {
    ...OF_CHART,
    summary: "The Job stays suspended. That can happen after two controllers have both changed it.",
    cure: "Delete the Job, so that the controller makes a new one.",
  },
  "no-pod": {
    ...OF_CHART,
    summary: "The API server refuses the Job's Pod.",
    cure: "Raise the quota, or relax the policy, that the finding names.",
  },
  "no-job": {
    ...OF_CHART,
    summary: "The controller has made no Job for the HelmChart.",
    cure: "Start helm-controller. It runs inside k3s or RKE2, so read the log of the server that holds its Lease.",
  },
});
