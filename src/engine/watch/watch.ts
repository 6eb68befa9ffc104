import type { ValuesProvider } from "#analysis/analyzer.ts";
import { scopeFor } from "#analysis/diagnosis.ts";
import type { ExitCode } from "#cli/command.ts";
import type { HealArguments } from "#cli/commands/heal.ts";
import { dryRunOf } from "#cli/consent.ts";
import { caseOf } from "#cli/scan-options.ts";
import type { Host } from "#host.ts";
import type { KubeClient } from "#kube/client.ts";
import { identify } from "#kube/identity.ts";
import { Executor } from "#repair/executor.ts";
import { JournalFolder } from "#repair/journal/folder.ts";
import { Journal } from "#repair/journal/journal.ts";
import { combineProviders, journalProvider } from "#repair/journal/values.ts";
import { Writer } from "#repair/writer.ts";
import { Log } from "#report/log.ts";
import { ClusterReader } from "#store/reader.ts";
import { parseDuration } from "#support/duration.ts";
import { allFinished } from "#support/promises.ts";
import { SYSTEMS } from "#systems/index.ts";
import { VERSION } from "#version.ts";
import { describeCluster } from "../cluster.ts";
import { surveyCluster } from "../scan.ts";
import { Metrics, serveMetrics } from "./metrics.ts";
import { RepairLimiter } from "./repair-limiter.ts";
import { type Dependencies, SystemController } from "./system-controller.ts";

export async function healContinuously(
  client: KubeClient,
  args: HealArguments,
  host: Host,
  provider: ValuesProvider,
): Promise<ExitCode> {
  const asked = caseOf(args);
  // A mistyped target must fail now, and not guard nothing for months.
  if (asked.scope.targets.length > 0) await surveyCluster(client, args, host, provider);
  const cluster = await identify(client);
  const log = new Log(host, args.output === "json");
  const folder = JournalFolder.of(host);
  const journal = dryRunOf(args)
    ? undefined
    : new Journal(folder, cluster, { clock: host.clock, rotates: true });
  await journal?.requireFolder();
  const failure = new AbortController();
  const drain = host.drainOnSignal();
  const signal = AbortSignal.any([drain, failure.signal]);
  const limiter = new RepairLimiter(host.clock);
  const dependencies: Dependencies = {
    client,
    reader: new ClusterReader(client),
    provider: combineProviders(
      provider,
      journalProvider(folder, cluster, ({ message }) =>
        log.write("warning", "journal skipped", { reason: message }),
      ),
    ),
    executor:
      journal &&
      new Executor({ writer: new Writer(client), journal, signal, pace: () => limiter.pace(signal) }),
    limiter,
    validates: dryRunOf(args) === "server",
    log,
    metrics: new Metrics(() =>
      controllers.map(({ system, controller }) => [system.name, controller.queue.depth]),
    ),
    signal,
    tidyMemory: host.tidyMemory,
    syncDeadlineMs: parseDuration(args.timeout ?? "60s", "--timeout"),
    silenceMs: args["watch-silence"]
      ? parseDuration(args["watch-silence"], "--watch-silence") || undefined
      : undefined,
  };
  const controllers: SystemController[] = SYSTEMS.flatMap((system) => {
    const scope = scopeFor(system, asked.scope);
    return scope && system.markers.length > 0
      ? new SystemController(system, { ...asked, scope }, dependencies)
      : [];
  });
  const address = args["metrics-address"];
  const endpoint = address
    ? serveMetrics(address, dependencies.metrics, () => controllers.every(({ isReady }) => isReady))
    : undefined;
  dependencies.log.write("info", "watching", {
    cluster: describeCluster(client),
    version: VERSION,
    dryRun: !journal,
    metricsPort: endpoint?.port,
  });
  drain.addEventListener("abort", () => dependencies.log.write("info", "draining"));
  try {
    // One system that cannot sync ends them all, so that the process does not look healthier than it is.
    await allFinished(controllers.map((controller) => controller.run().finally(() => failure.abort())));
    dependencies.log.write("info", "stopped");
    return 0;
  } finally {
    await Promise.all([endpoint?.stop(), journal?.close()]);
  }
}
