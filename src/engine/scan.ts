// Examines every system that is present, in a cluster or in files.

import { existsSync } from "node:fs";
import type { System, ValuesProvider } from "#analysis/analyzer.ts";
import { Confirmer, type ConfirmerOptions } from "#analysis/confirmer.ts";
import { analyze, type Diagnosis, type ScanOptions, scopeFor } from "#analysis/diagnosis.ts";
import { findingId } from "#analysis/finding.ts";
import { caseOf, type ExamineArguments } from "#cli/scan-options.ts";
import type { Host } from "#host.ts";
import { type Input, readInput } from "#input/input.ts";
import { observationIn, requireReadable } from "#input/snapshot-file.ts";
import type { KubeClient } from "#kube/client.ts";
import { identify } from "#kube/identity.ts";
import { JournalFolder } from "#repair/journal/folder.ts";
import { combineProviders, journalProvider, NO_VALUES } from "#repair/journal/values.ts";
import { Printer } from "#report/printer.ts";
import { Progress } from "#report/progress.ts";
import { Collector } from "#store/collector.ts";
import { DumpReader } from "#store/dump-reader.ts";
import { observe } from "#store/observe.ts";
import { ClusterReader, isInstalled, type Reader } from "#store/reader.ts";
import { Store } from "#store/store.ts";
import { parseDuration } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { count } from "#support/words.ts";
import { SYSTEMS } from "#systems/index.ts";
import { withCluster } from "./cluster.ts";
import { requireTargets } from "./require-targets.ts";

export type Examined = { confirmer: Confirmer; diagnosis: Diagnosis };

type Setting = {
  reader: Reader;
  origin: Store["origin"];
  circumstances: ConfirmerOptions;
  /** Runs between reading and diagnosing. */
  linger?(system: System, store: Store): Promise<void>;
};

/** The diagnoses of the files that `-f` names, or else of the cluster. */
export async function survey(
  args: ExamineArguments,
  host: Host,
  provider: ValuesProvider = NO_VALUES,
): Promise<Diagnosis[]> {
  const asked = caseOf(args);
  if (!args.filename) {
    const examined = await withCluster(args, host, (client) => surveyCluster(client, args, host, provider));
    return examined.map(({ diagnosis }) => diagnosis);
  }
  if (args.observe)
    throw new UserError("--observe needs a cluster; with files, give several -f dumps in order");
  const input = await readInput(args.filename, host);
  const diagnoses = await refusingOddShapes(() => surveyInput(input, asked, provider));
  requireTargets(diagnoses, asked.scope);
  return diagnoses.map((diagnosis) => ({ ...diagnosis, gaps: [...diagnosis.gaps, ...input.gaps] }));
}

export async function surveyCluster(
  client: KubeClient,
  args: ExamineArguments,
  host: Host,
  provider: ValuesProvider,
): Promise<Examined[]> {
  const asked = caseOf(args);
  const observeMs = parseDuration(args.observe ?? "0", "--observe");
  const progress = new Progress(host);
  let objects = 0;
  const reader = new ClusterReader(client, () => {
    objects++;
    progress.update(() => `Read ${count(objects, "object")}`);
  });
  const { transport } = client;
  const circumstances: ConfirmerOptions = {
    ...asked,
    provider: combineProviders(provider, await journaledValues(client, host)),
    now: () => transport.serverTime(),
    wait: async (ms) => {
      progress.show("Confirming that the faults last");
      await host.clock.sleep(ms);
      progress.clear();
      return true;
    },
  };
  const linger = async (system: System, store: Store): Promise<void> => {
    host.tidyMemory();
    if (observeMs === 0) return;
    progress.show(`Observing for ${args.observe}`);
    return observe({ client, reader, store }, system.sources, {
      namespace: asked.scope.namespace,
      forMs: observeMs,
    });
  };
  try {
    const examined = await examineAll({
      reader,
      origin: "cluster",
      circumstances,
      linger,
    });
    requireTargets(
      examined.map(({ diagnosis }) => diagnosis),
      asked.scope,
    );
    return examined;
  } finally {
    progress.clear();
  }
}

async function journaledValues(client: KubeClient, host: Host): Promise<ValuesProvider> {
  const folder = JournalFolder.of(host);
  if (!existsSync(folder.path)) return NO_VALUES;
  return journalProvider(folder, await identify(client), ({ message }) =>
    new Printer(host.err, host.env).line(["yellow", "warning:"], ` ${message}; going on without it`),
  );
}

async function surveyInput(
  { objects, snapshots }: Input,
  asked: ScanOptions,
  provider: ValuesProvider,
): Promise<Diagnosis[]> {
  if (snapshots.length === 0) {
    const reader = new DumpReader(objects);
    const now = reader.newestTime();
    const circumstances: ConfirmerOptions = {
      ...asked,
      provider,
      now: () => now,
      wait: () => Promise.resolve(true),
    };
    return (await examineAll({ reader, origin: "dump", circumstances })).map(({ diagnosis }) => diagnosis);
  }
  for (const file of snapshots) requireReadable(file, SYSTEMS);
  return SYSTEMS.flatMap((system) => {
    const scope = scopeFor(system, asked.scope);
    const observation = observationIn(snapshots, system);
    if (!scope || !observation) return [];
    const diagnosis = analyze(observation, { ...asked, scope });
    const { true: unconfirmed = [], false: findings = [] } = Object.groupBy(diagnosis.findings, (finding) =>
      String(observation.withheld.has(findingId(finding))),
    );
    return { ...diagnosis, findings, unconfirmed };
  });
}

async function examineAll({ reader, origin, circumstances, linger }: Setting): Promise<Examined[]> {
  const examined = SYSTEMS.map(async (system): Promise<Examined[]> => {
    const scope = scopeFor(system, circumstances.scope);
    if (!scope || !(await isInstalled(reader, system.markers))) return [];
    const collector = new Collector(reader, new Store(origin));
    await system.collect(collector, scope, circumstances.settings);
    await linger?.(system, collector.store);
    const confirmer = new Confirmer(system, collector, { ...circumstances, scope });
    return [{ confirmer, diagnosis: await confirmer.diagnose() }];
  });
  const all = (await Promise.all(examined)).flat();
  return circumstances.scope.namespace ? excuseStrangers(all) : all;
}

/**
 * A namespace that holds one system's objects is what `-n` meant. Lacking the right to look there for another
 * system's is then listed as unchecked, and is no failure: a workspace's owner has no say over HelmCharts.
 */
function excuseStrangers(all: Examined[]): Examined[] {
  const hasObjects = ({ diagnosis: { system, facts, scope } }: Examined): boolean =>
    system.select(facts, scope).length > 0;
  if (!all.some(hasObjects)) return all;
  return all.map((one) => {
    if (hasObjects(one) || one.diagnosis.system.markers.length === 0) return one;
    const gaps = one.diagnosis.gaps.map((gap) =>
      gap.reason.startsWith("forbidden") ? { ...gap, essential: false } : gap,
    );
    return { ...one, diagnosis: { ...one.diagnosis, gaps } };
  });
}

/** An API server enforces each kind's schema; a file can hold anything. */
export async function refusingOddShapes<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw new UserError(`the input holds an object with a field of the wrong type (${error.message})`);
  }
}
