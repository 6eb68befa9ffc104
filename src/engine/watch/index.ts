// Watch mode: a controller for each system, until a signal.

import { scopeFor } from "#analysis/diagnosis.ts";
import type { ValuesProvider } from "#analysis/values-provider.ts";
import { combineProviders } from "#analysis/values-provider.ts";
import { Executor } from "#repair/executor.ts";
import { FileJournal } from "#repair/journal/file-journal.ts";
import type { Journal } from "#repair/journal/journal.ts";
import { SecretJournal } from "#repair/journal/secrets.ts";
import { Writer } from "#repair/writer.ts";
import { ClusterReader, skipping } from "#store/reader.ts";
import { skippedGap } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import { allFinished } from "#support/promises.ts";
import { VERSION } from "#version.ts";
import type { ConnectedCluster } from "../cluster.ts";
import { openDownstream } from "../downstream/index.ts";
import type { DryRun } from "../heal.ts";
import { readJournalSecrets } from "../journal-secrets.ts";
import { requireNamespace } from "../require-targets.ts";
import { type ScanOptions, scan } from "../scan.ts";
import type { AcceptSource } from "./accept-watcher.ts";
import { AcceptWatcher } from "./accept-watcher.ts";
import type { Logger } from "./logger.ts";
import { Metrics, serveMetrics } from "./metrics.ts";
import { RepairLimiter } from "./repair-limiter.ts";
import { type SharedDependencies, SystemController } from "./system-controller.ts";

export type WatchOptions = ScanOptions & {
  dryRun?: DryRun;
  log: Logger;
  /** Once it aborts, the repairs in hand are finished and `watch` returns. */
  drainSignal(): AbortSignal;
  syncDeadlineMs: number;
  /** A watch that is silent for this long is started again. */
  silenceMs?: number;
  metricsAddress?: string;
  /** Keeps the journal in Secrets, and not in files. */
  journalsInCluster?: boolean;
  acceptFile?: AcceptSource;
  onStarted?(): void;
};

export async function watch(cluster: ConnectedCluster, options: WatchOptions): Promise<void> {
  const { client, host } = cluster;
  const { dryRun, log, metricsAddress } = options;
  // A mistyped target must fail now, and not leave us watching nothing for months.
  if (options.scope.targets.length > 0 || options.downstream?.contexts.size) await scan(cluster, options);
  else if (options.scope.namespace) await requireNamespace(client, options.scope.namespace);
  const { journal, journaled } = await openJournal(cluster, options);
  const [drain, failure] = [options.drainSignal(), new AbortController()];
  const signal = AbortSignal.any([drain, failure.signal]);
  const limiter = new RepairLimiter(host.clock);
  const shared: SharedDependencies = {
    cluster,
    reader: skipping(new ClusterReader(client), options.skippedKinds),
    downstream: await openDownstream({ downstream: options.downstream }, cluster),
    executor: new Executor({ writer: new Writer(client), journal, signal, pace: () => limiter.pace(signal) }),
    limiter,
    metrics: new Metrics({
      queueDepths: () => controllers.map(({ name, controller }) => [name, controller.queue.depth]),
      faults: () => controllers.flatMap(({ tracker }) => tracker.faults),
      accepted: () => controllers.reduce((sum, { tracker }) => sum + tracker.acceptedCount, 0),
      lastContacts: () => controllers.flatMap(({ informers }) => informers.lastContacts),
    }),
    signal,
  };
  const values = combineProviders(options.values, journaled);
  const controllers: SystemController[] = options.systems.flatMap(({ watcher, ...system }) => {
    const scope = scopeFor(system, options.scope);
    return scope && watcher
      ? new SystemController({ ...system, watcher }, { ...options, scope, values }, shared)
      : [];
  });
  const scopes = (await allFinished(controllers.map((controller) => controller.prepare()))).filter(Boolean);
  if (scopes.length > 0 && scopes.every((scope) => scope === "nowhere")) {
    const { namespace } = options.scope;
    const where = namespace
      ? `in ${namespace}`
      : "across the cluster; if your rights end at a workspace, name it with -n";
    throw new UserError(`there is nothing that you may watch ${where}`);
  }
  for (const { what, reason } of (options.skippedKinds ?? []).map(skippedGap))
    log.write("warning", "not checked", { resource: what, reason });
  const unreadiness = (): string | undefined => controllers.map((one) => one.unreadiness).find(Boolean);
  const endpoint = metricsAddress ? serveMetrics(metricsAddress, shared.metrics, unreadiness) : undefined;
  log.write("info", "watching", {
    cluster: cluster.description,
    version: VERSION,
    dryRun: Boolean(dryRun),
    metricsPort: endpoint?.port,
  });
  options.onStarted?.();
  drain.addEventListener("abort", () => log.write("info", "draining"));
  try {
    // One system that cannot sync ends them all, so that the process does not look healthier than it is.
    const stopAll = (error: unknown): never => {
      failure.abort();
      throw error;
    };
    const running = [
      ...controllers.map((controller) => controller.run()),
      followAccepted(options, controllers, shared),
    ];
    await allFinished(running.map((one) => one.catch(stopAll)));
    log.write("info", "stopped");
  } finally {
    await Promise.all([endpoint?.stop(), journal.close()]);
  }
}

async function followAccepted(
  { acceptFile, log }: WatchOptions,
  controllers: SystemController[],
  { cluster, metrics, signal }: SharedDependencies,
): Promise<void> {
  if (!acceptFile) return;
  await new AcceptWatcher(acceptFile, {
    clock: cluster.host.clock,
    log,
    metrics,
    entriesInUse: () =>
      controllers.some(({ unreadiness }) => unreadiness)
        ? undefined
        : new Set(controllers.flatMap(({ tracker }) => tracker.entriesInUse)),
    resync(): void {
      for (const { controller } of controllers) controller.enqueueAll();
    },
  }).run(signal);
}

async function openJournal(
  cluster: ConnectedCluster,
  { journalsInCluster, dryRun, log, systems, scope }: WatchOptions,
): Promise<{ journal: Journal; journaled?: ValuesProvider }> {
  const identity = await cluster.identity();
  const onDamage = (reason: string): void => log.write("warning", "journal skipped", { reason });
  if (journalsInCluster) {
    const secrets = await readJournalSecrets(cluster, systems, scope.namespace);
    const journaled = secrets && (await cluster.journaledValues(onDamage, secrets));
    return { journal: new SecretJournal(cluster.client, identity), journaled };
  }
  const journal = new FileJournal(cluster.journals, identity, { clock: cluster.host.clock, rotates: true });
  if (!dryRun) await journal.requireFolder();
  return { journal, journaled: await cluster.journaledValues(onDamage) };
}
