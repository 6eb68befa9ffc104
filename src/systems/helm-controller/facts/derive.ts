import type { OwnersOf } from "#analysis/analyzer.ts";
import type { Explanation } from "#analysis/errors/explain.ts";
import { Sensitive } from "#analysis/sensitive.ts";
import { type Tracked, trackedOf } from "#analysis/tracked.ts";
import type { ValuesProvider } from "#analysis/values-provider.ts";
import { recordNameOf } from "#helm/records.ts";
import { type LastWrite, lastWrite, latest } from "#kube/metadata.ts";
import { describeRef, idOf, type Name, type ObjectRef, refOf } from "#kube/objects.ts";
import { RETRIED_ANNOTATION } from "#repair/write.ts";
import type { Store } from "#store/store.ts";
import { readDuration } from "#support/duration.ts";
import type { StringDataTrace } from "#systems/stringdata/trace.ts";
import { walksOf } from "#workloads/stored.ts";
import type { Walk } from "#workloads/types.ts";
import { CONFIG_HASH } from "../api/objects.ts";
import {
  CHARTS,
  type Edited,
  JOB_EVENTS,
  JOBS,
  LEASES,
  NAMESPACES,
  RELEASE_RECORDS,
  SECRETS,
} from "../sources/index.ts";
import type { Job, JobState } from "../sources/job.ts";
import { type Chain, chainOf, type Management, usedSecretsOf } from "./chain.ts";
import { type PodTrouble, podFactsOf } from "./pod.ts";
import type { Driver } from "./release.ts";
import { helmReleaseOf, isReleaseGone, lastGoodRevision, newestRevision, type Revision } from "./release.ts";
import { type Run, runsOf } from "./runs.ts";
import { emptiedConfigOf, type ValuesSyntax, valuesSyntaxOf } from "./syntax.ts";
import { type ValuesFacts, valuesFacts } from "./values.ts";
import { compareHash, type HashComparison } from "./verdict.ts";

export type Facts = {
  origin: Store["origin"];
  charts: ChartFacts[];
  /** When a controller last started or took over. */
  leaderSince?: string;
};

export type ChartFacts = {
  object: ObjectRef;
  uid?: string;
  labels?: Record<string, string>;
  /** The chart and its config, as `diff` compares them. */
  tracked?: Tracked[];
  management: Management;
  hash: HashComparison;
  /** The chart, its config and the Secrets that the hash covers, as far as they exist. */
  inputs: Input[];
  /** Every Secret of the user's that the Job is given, whether or not it exists. */
  secrets: {
    object: ObjectRef;
    trace?: StringDataTrace;
    /** The keys that the Job is given, where it is not given all. */
    keys?: string[];
  }[];
  values: ValuesFacts;
  job: {
    object: ObjectRef;
    state: JobState | "absent" | "unread";
    uid?: string;
    createdAt?: string;
    failureReason?: string;
    isSuspended?: boolean;
  };
  /** The Job's newest. */
  pod?: { object: ObjectRef; trouble?: PodTrouble };
  /** Of a Job that has not completed. */
  walk?: Walk;
  /** The Job downloads the chart. */
  hasRepository?: boolean;
  /** It is looked for only where Helm fails, and its log was not read. */
  isNamespaceMissing?: boolean;
  /** Its HelmChartConfig has been edited, and now sets nothing. `isRanchers` says that Rancher writes it. */
  emptiedConfig?: { isRanchers: boolean };
  /** Why the Job cannot create a Pod. */
  podRefusal?: Explanation;
  missingSecrets?: string[];
  newest?: Revision;
  lastGoodRevision?: number;
  /** Its release records were read, and there is none. */
  hasNoRelease?: boolean;
  /** The same, for a complete Job, where nothing suggests that the records are kept elsewhere. */
  isReleaseGone?: boolean;
  /** Where its release is kept. */
  targetNamespace?: string;
  driver?: Driver;
  /** Only where its release is gone. */
  completeJob?: Sensitive<Job>;
  /** We have had it run again for its present generation. */
  wasRetried?: boolean;
  syntax?: ValuesSyntax[];
  isBootstrap?: boolean;
  timeoutMs?: number;
  deletingSince?: string;
  finalizers?: string[];
  runs: Run[];
  /** When the values object was made, and with it the first Job, which `runs` may no longer reach. */
  firstAppliedAt?: string;
  /** When the controller last changed the values object, which even a deleted config makes it do. */
  lastAppliedAt?: string;
  failurePolicy: { effective: string; setBy: "HelmChart" | "HelmChartConfig"; overrides?: string };
  release?: ReleaseRecord;
  chart?: Sensitive<Edited>;
};

export type Input = {
  object: ObjectRef;
  createdAt?: string;
  editedAt?: string;
  /** Bounds the number of edits. A Secret has none. */
  generation?: number;
  lastWrite?: LastWrite;
};

/** From era F: the newest Helm release record that the controller saw when it made the Job. */
export type ReleaseRecord = Name & {
  driver: keyof typeof RELEASE_RECORDS;
  hasHashLabel?: boolean;
  /** The revision after it, which this Job has made, has that label. */
  isNextLabelled?: boolean;
};

export function derive(store: Store, _provider: ValuesProvider, key?: string): Facts {
  const charts = store.list(CHARTS).filter(({ metadata }) => key === undefined || idOf(metadata) === key);
  return {
    origin: store.origin,
    charts: charts.map((chart) => chartFacts(store, chainOf(store, chart))),
    leaderSince: latest(...store.list(LEASES).map(({ spec }) => spec.acquireTime)),
  };
}

function chartFacts(store: Store, chain: Chain): ChartFacts {
  const { chart, config, job, jobName } = chain;
  const hash = compareHash(store, chain);
  return {
    object: refOf("HelmChart", chart.metadata),
    uid: chart.metadata.uid,
    labels: chart.metadata.labels,
    tracked: [
      trackedOf(refOf("HelmChart", chart.metadata), chart, chain.management === "unmanaged"),
      ...(config ? [trackedOf(refOf("HelmChartConfig", config.metadata), config)] : []),
    ],
    management: chain.management,
    hash,
    inputs: [
      inputOf("HelmChart", chart),
      ...(config ? [inputOf("HelmChartConfig", config)] : []),
      ...[...new Set(chain.hashedSecrets.flatMap(({ secret }) => secret ?? []))].map((secret) =>
        inputOf("Secret", secret),
      ),
    ],
    secrets: usedSecretsOf(chain).map((name) => ({
      object: refOf("Secret", name),
      trace: store.get(SECRETS, name)?.trace,
      keys: projectedKeys(chain, name.name),
    })),
    values: valuesFacts(store, chain, hash),
    job: {
      object: refOf("Job", jobName),
      state: job?.state ?? (store.isAbsent(JOBS, jobName) ? "absent" : "unread"),
      uid: job?.metadata.uid,
      createdAt: job?.metadata.creationTimestamp,
      failureReason: job?.failureReason,
      isSuspended: job?.isSuspended,
    },
    ...progressOf(store, chain),
    runs: runsOf(store, chain),
    firstAppliedAt: chain.values?.metadata.creationTimestamp,
    lastAppliedAt: chain.values?.appliedAt,
    failurePolicy: failurePolicyOf(chain),
    release: releaseRecordOf(store, chain),
    chart: new Sensitive(chart),
  };
}

function projectedKeys({ chart, config }: Chain, secret: string): string[] | undefined {
  const entries = [chart, config]
    .flatMap((one) => one?.spec.valuesSecrets ?? [])
    .filter(({ name }) => name === secret);
  return entries.length > 0 ? entries.flatMap(({ keys = [] }) => keys) : undefined;
}

function podProgressOf(store: Store, chain: Chain): Partial<ChartFacts> {
  const { spec } = chain.chart;
  const [walk] = walksOf(store, refOf("Job", chain.jobName)) ?? [];
  const pod = podFactsOf(walk);
  const events = store.group(JOB_EVENTS, idOf(chain.jobName));
  return {
    pod,
    walk,
    hasRepository: Boolean(spec.repo || /^(?:https?|oci):/.test(spec.chart ?? "")) || undefined,
    isNamespaceMissing: store.isAbsent(NAMESPACES, { name: spec.targetNamespace ?? "" }) || undefined,
    podRefusal: pod
      ? undefined
      : events.findLast(({ job, refusal }) => refusal && job.uid === chain.job?.metadata.uid)?.refusal,
  };
}

function progressOf(store: Store, chain: Chain): Partial<ChartFacts> {
  const { metadata, spec } = chain.chart;
  const newest = newestRevision(store, chain);
  const wereRead =
    store.origin === "cluster" &&
    store.failedReads(RELEASE_RECORDS[helmReleaseOf(chain).driver]).length === 0;
  return {
    ...podProgressOf(store, chain),
    emptiedConfig: emptiedConfigOf(chain),
    missingSecrets: usedSecretsOf(chain)
      .filter((name) => store.isAbsent(SECRETS, name))
      .map(({ name }) => name),
    newest,
    lastGoodRevision: lastGoodRevision(store, chain),
    hasNoRelease: !newest && wereRead,
    targetNamespace: helmReleaseOf(chain).namespace,
    driver: helmReleaseOf(chain).driver,
    isReleaseGone: (!newest && isReleaseGone(store, chain)) || undefined,
    completeJob: !newest && chain.job?.state === "complete" ? new Sensitive(chain.job) : undefined,
    wasRetried: metadata.annotations?.[RETRIED_ANNOTATION] === `${metadata.generation}` || undefined,
    syntax: valuesSyntaxOf(store, chain),
    isBootstrap: spec.bootstrap,
    timeoutMs: readDuration(spec.timeout ?? ""),
    deletingSince: metadata.deletionTimestamp,
    finalizers: metadata.deletionTimestamp ? metadata.finalizers : undefined,
  };
}

function inputOf(kind: string, { metadata, editedAt }: Edited): Input {
  const { creationTimestamp: createdAt, generation } = metadata;
  return { object: refOf(kind, metadata), createdAt, editedAt, generation, lastWrite: lastWrite(metadata) };
}

/** The CRD of v0.16.12 and later defaults the config's policy, which then overrides the chart's unasked. */
function failurePolicyOf({ chart, config }: Chain): ChartFacts["failurePolicy"] {
  const [own, override] = [chart.spec.failurePolicy, config?.spec.failurePolicy];
  if (!override) return { effective: own || "reinstall", setBy: "HelmChart" };
  return { effective: override, setBy: "HelmChartConfig", overrides: own === override ? undefined : own };
}

export function releaseRecordOf(store: Store, chain: Chain): ReleaseRecord | undefined {
  const { EXPECTED_RELEASE_REVISION: revision = "", TARGET_NAMESPACE } = chain.lastJob?.env ?? {};
  if (!TARGET_NAMESPACE || !Number(revision)) return undefined;
  const { driver, ...release } = helmReleaseOf(chain);
  const name = recordNameOf(release, revision);
  // In a loop the Job can be a run or two ahead of the records that we have read.
  const seen = Math.min(Number(revision), newestRevision(store, chain)?.revision ?? 0);
  const [hasHashLabel, isNextLabelled] = [seen, Number(revision) + 1].map((one) => {
    const record = store.get(RELEASE_RECORDS[driver], recordNameOf(release, one));
    return record && record.metadata.labels?.[CONFIG_HASH] !== undefined;
  });
  return { ...name, driver, hasHashLabel, isNextLabelled };
}

export function ownersIn({ charts }: Facts): OwnersOf {
  const ofSecrets = new Map(
    charts.flatMap(({ object, secrets }) => secrets.map((secret) => [describeRef(secret.object), object])),
  );
  return (object: ObjectRef): ObjectRef[] => [ofSecrets.get(describeRef(object)) ?? object];
}

/** A snapshot before version 4 has only the names of a chart and its config, and when they were made. */
export function trackedIn({ charts }: Facts): Tracked[] {
  return charts.flatMap(
    ({ tracked, inputs, management }): Tracked[] =>
      tracked ??
      inputs
        .filter(({ object }) => object.kind !== "Secret")
        .map(({ object: ref, createdAt }) => ({
          ref,
          createdAt,
          isPaused: ref.kind === "HelmChart" && management === "unmanaged",
        })),
  );
}
