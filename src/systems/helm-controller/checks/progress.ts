// These checks find why a chart is not installed, or not gone: its values, its release, its Job or its finalizer.

import { because, errorNamed, errorNamesIn } from "#analysis/errors/explain.ts";
import type { Finding } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { removeFinalizerStep, rollBackStep, showMessagesStep, targetWords } from "#analysis/step.ts";
import { recordNameOf } from "#helm/records.ts";
import { earliest } from "#kube/metadata.ts";
import { describeRef } from "#kube/objects.ts";
import { type Address, addressOf } from "#store/source.ts";
import { someOf } from "#support/words.ts";
import { describeCause, evidenceOf, messagesIn } from "#workloads/words.ts";
import type { ChartFacts } from "../facts/derive.ts";
import { aboutChart } from "../facts/inputs.ts";
import type { Revision } from "../facts/release.ts";
import { RELEASE_RECORDS } from "../sources/index.ts";
import { JOB_CAUSES } from "./causes.ts";
import {
  abortSteps,
  CONTROLLER_STEP,
  endsBeforeInstall,
  newJobStep,
  nextRunEffect,
  podErrorOf,
  podSteps,
} from "./cures.ts";
import { chartTarget } from "./error-cures.ts";

type Details = Pick<Finding, "code" | "cause" | "message" | "impact" | "evidence" | "next" | "grace">;

const SETTLED: Set<string> = new Set(["deployed", "uninstalled"]);

/** One root cause gives one finding, so the first that applies is taken. */
export function checkProgress(chart: ChartFacts, crdChart?: ChartFacts): Finding | undefined {
  const found =
    chart.management === "uninstalling"
      ? stuckDeleting(chart)
      : (invalidValues(chart) ??
        (chart.job.state === "failed"
          ? undefined
          : (stuckRelease(chart) ?? suspendedJob(chart) ?? stuckJob(chart))));
  // The finding on the CRDs' chart names this one.
  if (!found || (found.cause === JOB_CAUSES.crashing && crdChart?.isReleaseGone)) return undefined;
  const about = aboutChart(chart);
  return {
    ...about,
    ...found,
    ...(found.cause === JOB_CAUSES.crashing && crdChart && withoutCrds(found, crdChart)),
    severity: "error",
    upstreamMessage: messagesIn(
      chart.walk ? [chart.walk] : [],
      chart.podRefusal?.text ?? chart.pod?.trouble?.text,
    ),
    inputs: [...about.inputs, ...progressInputs(chart)],
    fingerprint: `${chart.job.uid} ${chart.newest?.revision}`,
  };
}

/** The link is by the charts' names, because Helm's error does not say which chart has a CRD. */
function withoutCrds({ message, next }: Details, crdChart: ChartFacts): Partial<Details> {
  const { object, job, newest } = crdChart;
  if (job.state === "complete" || newest?.status === "deployed") return {};
  const look: Step = {
    note: "Cure that chart first:",
    kubectl: ["fleetdoctor", "diagnose", ...targetWords(object)],
  };
  return {
    message: `${message} Its CRDs come from HelmChart ${object.name}, which is not installed.`,
    next: [look, ...next.slice(0, 1)],
  };
}

function progressInputs({ newest }: ChartFacts): Address[] {
  // A run that has succeeded since would have made the next revision.
  const records = newest
    ? [newest.revision, newest.revision + 1].map((revision) =>
        addressOf(RELEASE_RECORDS[newest.driver], recordNameOf(newest, revision)),
      )
    : [];
  return records.map((address) => ({ ...address, essential: false }));
}

function podClause(chart: ChartFacts): string {
  const { pod, walk, podRefusal, missingSecrets = [], targetNamespace } = chart;
  if (podRefusal) return ` ${because("It cannot create a Pod", podRefusal)}`;
  const { cause, summary, reasons = [] } = pod?.trouble ?? {};
  // The Event about a volume that cannot be mounted expires after an hour, and the Pod's status says nothing of it.
  const isStarting = pod && (cause === "not-starting" || !cause) && walk?.trouble?.cause !== "config-missing";
  const sentences = [
    walk ? describeCause(walk) : summary && because(`Its Pod ${summary}`, { reasons }),
    ...(isStarting ? missingSecrets.map((name) => `Secret ${name} was not found.`) : []),
    chart.isNamespaceMissing &&
      `The namespace ${targetNamespace} does not exist, and createNamespace is not set.`,
    endsBeforeInstall(chart) &&
      "The Pod ends before Helm starts to install. Often that means that the chart's repository cannot be reached.",
  ];
  return sentences.flatMap((sentence) => (sentence ? ` ${sentence}` : [])).join("");
}

function lookAtJob(chart: ChartFacts): Step[] {
  const { object, job, pod } = chart;
  const hasRun = pod && (!pod.trouble || pod.trouble.cause === "crashing");
  const look: Step = hasRun
    ? { note: "Read Helm's output. It may show values:", kubectl: ["logs", ...targetWords(job.object)] }
    : { kubectl: ["describe", ...targetWords(pod?.object ?? job.object)] };
  return [
    look,
    ...podSteps(chart),
    ...(errorNamed(podErrorOf(chart), "unknown") ? [showMessagesStep(object)] : []),
  ];
}

function invalidValues(chart: ChartFacts): Details | undefined {
  const invalid = chart.syntax?.find(({ problem }) => problem);
  // If a Job has succeeded with these values, Helm can read them, whatever our parser says.
  if (!invalid || (chart.job.state === "complete" && chart.hash.verdict !== "mismatch")) return undefined;
  const { source, field, problem } = invalid;
  return {
    code: "helm-values-invalid",
    message: `Helm cannot read ${field} of ${describeRef(source)}: ${problem}.`,
    impact: "Helm stops before it changes anything, and the Job's Pod restarts for ever.",
    evidence: { source, field, problem },
    next: [
      {
        note: "Correct the YAML. Make the same change in the manifest that it comes from:",
        kubectl: ["edit", chartTarget(source)],
      },
    ],
  };
}

function stuckRelease(chart: ChartFacts): Details | undefined {
  const { newest, job, failurePolicy } = chart;
  if (!newest || SETTLED.has(newest.status)) return undefined;
  const { revision, status, since } = newest;
  const isAtWork = job.state === "running" || job.state === "leaving";
  // While a Job runs, a pending revision is Helm at work.
  if (isAtWork && status !== "failed") return undefined;
  const isFinal = status === "failed" && (job.state === "complete" || failurePolicy.effective === "abort");
  const ended =
    job.state === "complete" ? " The Job has ended, so nothing tries again until the chart changes." : "";
  return {
    code: "helm-release-stuck",
    message: `The newest revision of its release, ${revision}, has the status ${status}.${ended}${podClause(chart)}`,
    impact: nextRunEffect(chart),
    evidence: {
      status,
      revision,
      since,
      failurePolicy: failurePolicy.effective,
      bootstrap: chart.isBootstrap === true,
    },
    next: [
      ...(status === "pending-upgrade" ? [] : abortSteps(chart)),
      ...unstickSteps(chart, newest),
      ...(isAtWork ? lookAtJob(chart) : []),
    ],
    // Each retry makes a new failed revision, so the Job's age is the older evidence.
    grace: isFinal
      ? undefined
      : { since: isAtWork ? earliest(since, job.createdAt) : since, progress: job.uid },
  };
}

function unstickSteps(chart: ChartFacts, newest: Revision): Step[] {
  const { lastGoodRevision, job } = chart;
  const { name, namespace = "", revision, driver } = newest;
  const release = [name, "-n", namespace];
  const goal = lastGoodRevision ? "the last good revision" : "a revision that worked";
  const steps: Step[] = [
    { note: "Its history says why:", helm: ["history", ...release] },
    lastGoodRevision || revision > 1
      ? rollBackStep(
          { namespace, name },
          lastGoodRevision,
          `Once no Job is running for the release, go back to ${goal}`,
        )
      : {
          note: "The release's first install never finished. Once no Job is running for the release, remove what is there. That deletes its objects, with the data in its volume claims:",
          helm: ["uninstall", ...release],
          canLoseData: true,
        },
  ];
  return [
    ...steps.map((step): Step => (driver === "configmap" ? { ...step, helmDriver: driver } : step)),
    ...(job.state === "complete" ? [newJobStep(chart)] : []),
  ];
}

/** From era F the controller makes a Job suspended, and resumes it only if nothing else has changed its spec. */
function suspendedJob({ job }: ChartFacts): Details | undefined {
  if (job.state !== "running" || !job.isSuspended) return undefined;
  const since = job.createdAt;
  return {
    code: "helm-job-stuck",
    message: "The chart's Job is suspended, and so has no Pod.",
    impact: "The release is not what the chart asks for until the Job runs.",
    cause: JOB_CAUSES.suspended,
    evidence: { since, job: job.object.name },
    next: [
      {
        note: "Unless someone suspended it on purpose, delete the Job. A running controller makes a new one, and Helm runs:",
        kubectl: ["delete", chartTarget(job.object)],
      },
    ],
    grace: { since, progress: job.uid },
  };
}

function causeOfPod({ pod, podRefusal }: ChartFacts): keyof typeof JOB_CAUSES {
  return pod?.trouble?.cause ?? (podRefusal ? "no-pod" : "running");
}

function stuckJob(chart: ChartFacts): Details | undefined {
  const { job, pod, newest } = chart;
  // A dump may leave the release out, but a chart without a values object has never had a Job.
  const isMissing = job.state === "absent" && (chart.hasNoRelease || (!newest && !chart.firstAppliedAt));
  if (job.state !== "running" && job.state !== "leaving" && !isMissing) return undefined;
  const since = isMissing ? chart.inputs[0]?.createdAt : job.createdAt;
  const cause = isMissing ? "no-job" : causeOfPod(chart);
  return {
    code: "helm-job-stuck",
    message: isMissing
      ? "The chart has neither a Job nor a release."
      : `The chart's Job has not finished.${podClause(chart)}`,
    impact:
      newest && !SETTLED.has(newest.status)
        ? nextRunEffect(chart)
        : "The release is not what the chart asks for until a Job finishes.",
    cause: JOB_CAUSES[cause],
    evidence: {
      since,
      job: job.object.name,
      pod: pod?.object.name,
      releaseStatus: newest?.status,
      errors: errorNamesIn(podErrorOf(chart)),
      workloads: chart.walk && [evidenceOf(chart.walk)],
    },
    next: isMissing ? [CONTROLLER_STEP] : lookAtJob(chart),
    // A Pod that is simply at work may take as long as Helm's own timeout.
    grace: {
      since,
      progress: job.uid,
      atLeastMs: cause === "running" ? chart.timeoutMs : undefined,
      isCauseKnown: cause !== "running" && !isMissing,
    },
  };
}

function stuckDeleting(chart: ChartFacts): Details {
  const { job, newest, deletingSince: since, finalizers = [] } = chart;
  const ofJob: Partial<Record<ChartFacts["job"]["state"], string>> = {
    absent: " No Job was made to uninstall it.",
    failed: " The Job that uninstalls it has failed.",
    running: ` The Job that uninstalls it has not finished.${podClause(chart)}`,
  };
  const left = newest
    ? `release ${newest.namespace}/${newest.name} (${newest.status})`
    : "whatever is left of its release";
  return {
    code: "helm-chart-stuck-deleting",
    message: `The HelmChart is still being deleted, held by ${finalizers.join(", ") || "a finalizer"}.${ofJob[job.state] ?? ""}`,
    impact: `Removing the finalizer would leave ${left} installed, with nothing that manages it.`,
    evidence: { since, finalizers, job: job.state, releaseStatus: newest?.status },
    next: job.uid
      ? lookAtJob(chart)
      : [
          CONTROLLER_STEP,
          removeFinalizerStep(
            chartTarget(chart.object),
            finalizers,
            finalizers[0] ?? "",
            "Or, to give the chart up and leave its release installed:",
          ),
        ],
    grace: { since },
  };
}

export function checkDottedKeys(chart: ChartFacts): Finding | undefined {
  const dotted = chart.syntax?.filter(({ dottedKeys }) => dottedKeys.length > 0) ?? [];
  if (dotted.length === 0) return undefined;
  const places = dotted.map(({ source, dottedKeys }) => `${someOf(dottedKeys)} in ${describeRef(source)}`);
  return {
    ...aboutChart(chart),
    code: "helm-values-dotted-key",
    severity: "info",
    message: `The chart's values have a top-level key with a dot: ${places.join("; ")}. Helm does not split such a key at its dots.`,
    impact: "Unless the chart reads that very key, the value has no effect.",
    evidence: {
      keys: dotted.flatMap(({ dottedKeys }) => dottedKeys),
      sources: dotted.map(({ source }) => source),
    },
    next: dotted.map(({ source }) => ({
      note: "Write the key as nested maps. Make the same change in the manifest that it comes from:",
      kubectl: ["edit", chartTarget(source)],
    })),
    inputs: [],
    fingerprint: "",
  };
}

export function checkEmptiedConfig(chart: ChartFacts): Finding | undefined {
  const { object, emptiedConfig } = chart;
  if (!emptiedConfig) return undefined;
  const config = { ...object, kind: "HelmChartConfig" };
  const writer = emptiedConfig.isRanchers
    ? " Rancher's managed-chart-config writes it, and replaces any other of that name."
    : "";
  return {
    ...aboutChart(chart),
    code: "helm-config-emptied",
    severity: "info",
    message: `The chart's HelmChartConfig has been changed, and now sets no values.${writer}`,
    impact: "If it set values before, the release has lost them.",
    evidence: { source: config },
    next: [
      emptiedConfig.isRanchers
        ? {
            note: "Put the values under spec.rkeConfig.chartValues of the cluster in Rancher, or take the chart's empty entry out of there.",
          }
        : {
            note: "If that was not meant, put the values back. Make the same change in the manifest that the HelmChartConfig comes from:",
            kubectl: ["edit", chartTarget(config)],
          },
    ],
    inputs: [],
    fingerprint: "",
  };
}
