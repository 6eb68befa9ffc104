import { defineCauses } from "#analysis/cause.ts";

const OF_CHART = { object: "HelmChart", canPassByItself: true, holdsBackWait: "always" } as const;

export const THRASH_CAUSES = defineCauses({
  "key-order": {
    ...OF_CHART,
    summary: "An old controller hashes the keys of the values in random order.",
    cure: "Upgrade, or make the edit that helm-stringdata-risk prints.",
  },
  "unlabelled-release": {
    ...OF_CHART,
    summary: "The job image leaves the configHash label off the release, so the controller runs it again.",
    cure: "Use the job image that ships with the controller.",
  },
  "edited-source": {
    ...OF_CHART,
    summary: "Something keeps editing the chart, its config or a Secret of its values.",
    cure: "Stop that writer. `inspect` names it.",
  },
  "rival-controllers": {
    ...OF_CHART,
    summary: "Two controllers disagree on the Job.",
    cure: "Give every server the same version and settings, or stop the second controller.",
  },
  unknown: {
    ...OF_CHART,
    summary: "What is left of the replaced Jobs does not show why.",
    cure: "`--observe 30s` compares the next Jobs.",
    untested: "The cause is tested on recordings only.",
  },
});

export const JOB_CAUSES = defineCauses({
  unschedulable: {
    ...OF_CHART,
    summary: "No node takes the Job's Pod.",
    cure: "Remove the taint or the shortage that the finding names.",
    untested: "It needs nodes.",
  },
  "not-starting": {
    ...OF_CHART,
    summary: "The Pod's container does not start.",
    cure: "Supply the image or the Secret that the finding names.",
  },
  crashing: {
    ...OF_CHART,
    summary: "Helm fails, and the Pod restarts.",
    cure: "Remove the cause that its log gives.",
  },
  running: {
    ...OF_CHART,
    summary: "The Pod runs for longer than the chart's timeout.",
    cure: "Read its log.",
    untested: "Reading a log needs a kubelet.",
  },
  suspended: {
    ...OF_CHART,
    summary: "The Job stays suspended, as it can after two controllers have fought over it.",
    cure: "Delete the Job, so that the controller makes a new one.",
  },
  "no-pod": {
    ...OF_CHART,
    summary: "The API server refuses the Job's Pod.",
    cure: "Lift the quota or the policy that the finding names.",
  },
  "no-job": {
    ...OF_CHART,
    summary: "The controller has made no Job.",
    cure: "Start helm-controller.",
  },
});
