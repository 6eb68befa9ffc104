import { isInScope, type Scope } from "#analysis/analyzer.ts";
import { idOf, type KubeObject, type Name, type ObjectRef, refOf } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import { keepWalks, walksOf } from "#workloads/stored.ts";
import type { Walk } from "#workloads/types.ts";
import { walk } from "#workloads/walk.ts";
import { chartOf, JOB } from "../api/objects.ts";
import { type Chain, chainOf, usedSecretsOf } from "../facts/chain.ts";
import { CRD_SUFFIX } from "../facts/crd-charts.ts";
import { type Facts, releaseRecordOf } from "../facts/derive.ts";
import { thrashContext } from "../facts/inputs.ts";
import { maskContextOf } from "../facts/pod.ts";
import { helmReleaseOf } from "../facts/release.ts";
import { runsOf } from "../facts/runs.ts";
import {
  APPLIED_SECRETS,
  CHARTS,
  type Chart,
  CONFIG_MAPS,
  CONFIGS,
  JOB_EVENTS,
  JOBS,
  type JobEvent,
  NAMESPACES,
  RELEASE_RECORDS,
  SECRETS,
} from "../sources/index.ts";

/** Without a chart in scope this costs one request, whatever else the cluster holds. */
export async function collect(collector: Collector, scope: Scope): Promise<void> {
  const all = await collector.list(CHARTS, { namespace: scope.namespace });
  const charts = all.filter(({ metadata }) =>
    [metadata, { ...metadata, name: metadata.name.replace(CRD_SUFFIX, "") }].some((one) =>
      isInScope(one, scope),
    ),
  );
  // Reading a dump is free, and what else it holds tells an object that is missing from one left out.
  const extras: Source[] = collector.store.origin === "dump" ? [SECRETS, CONFIG_MAPS] : [];
  const namespaces = [...new Set(charts.map(({ metadata }) => metadata.namespace))];
  const sources: Source[] = [CONFIGS, JOBS, JOB_EVENTS, ...extras];
  await Promise.all(
    namespaces.flatMap((namespace) => sources.map((source) => collector.list(source, { namespace }))),
  );
  await Promise.all(charts.map((chart) => readByName(collector, chart)));
}

export async function prepare(collector: Collector, key: string): Promise<void> {
  const chart = collector.store.list(CHARTS).find(({ metadata }) => idOf(metadata) === key);
  if (chart) await readByName(collector, chart);
}

async function readByName(collector: Collector, chart: Chart): Promise<void> {
  const { store } = collector;
  const chain = chainOf(store, chart);
  if (chain.management === "unmanaged") return;
  const isHashed = ({ name }: Name): boolean =>
    chain.hashedSecrets.some((hashed) => hashed.name.name === name);
  const context = runsOf(store, chain).length > 1 ? thrashContext(releaseRecordOf(store, chain)) : [];
  await Promise.all([
    collector.get(chain.valuesSource, chain.valuesName),
    ...usedSecretsOf(chain).map((name) => collector.get(SECRETS, name, isHashed(name))),
    collector.refresh(context),
    readProgress(collector, chain),
  ]);
  if (chain.job && chain.job.state !== "complete") await walkJob(collector, chain);
}

/** Only the Job's log tells Helm's errors apart. Where it cannot be read, a missing namespace can still be seen. */
async function walkJob(collector: Collector, chain: Chain): Promise<void> {
  const { store, reader } = collector;
  const job = refOf(JOB.kind, chain.jobName);
  const options = {
    isDump: store.origin === "dump",
    isMachinery: true,
    maskContext: () => maskContextOf(store, chain),
  };
  await keepWalks(store, job, walk(reader, job, options));
  const [{ trouble, log } = {} as Walk] = walksOf(store, job) ?? [];
  const { targetNamespace: name, createNamespace } = chain.chart.spec;
  if (
    trouble?.cause === "crash" &&
    !log &&
    name &&
    !createNamespace &&
    (await reader.serves(NAMESPACES.resource))
  )
    await collector.get(NAMESPACES, { name });
}

async function readProgress(collector: Collector, chain: Chain): Promise<void> {
  const { namespace, name, driver } = helmReleaseOf(chain);
  const records = await collector.list(RELEASE_RECORDS[driver], { namespace, labelSelector: `name=${name}` });
  if (records.length > 0 || chain.job?.state !== "complete") return;
  // Other releases show that the input holds Helm's records, and that they are kept where we look.
  const nearby = new Set([namespace, chain.jobName.namespace]);
  await Promise.all([...nearby].map((one) => collector.list(RELEASE_RECORDS[driver], { namespace: one })));
}

export function keysOf(source: Source, object: KubeObject, store: Store): string[] {
  const chart = chartBehind(source, object);
  return chart && (source === CHARTS || store.get(CHARTS, chart)) ? [idOf(chart)] : [];
}

function chartBehind(source: Source, object: KubeObject): Name | undefined {
  if (source === JOBS) return chartOf(object.metadata, "helm-install");
  if (source === JOB_EVENTS) return chartOf((object as JobEvent).job, "helm-install");
  return source === APPLIED_SECRETS ? chartOf(object.metadata, "chart-values") : object.metadata;
}

export function select({ charts }: Facts, scope: Scope): ObjectRef[] {
  return charts
    .filter(({ object, labels }) => isInScope({ ...object, labels }, scope))
    .flatMap(({ object, secrets }) => [
      object,
      ...secrets.filter(({ trace }) => trace).map((secret) => secret.object),
    ]);
}
