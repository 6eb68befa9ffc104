// Diagnoses dumps and snapshots. Several files are the parts of one state, or a series of which the newest is judged.

import { analyze, scopeFor, selectedIn } from "#analysis/diagnosis.ts";
import { findingId } from "#analysis/finding.ts";
import { findingsOf } from "#analysis/results.ts";
import { combineProviders } from "#analysis/values-provider.ts";
import { isFault } from "#analysis/verdict.ts";
import type { FailedList } from "#input/failed-lists.ts";
import type { ClusterInput, Input } from "#input/input.ts";
import { onlyCluster, readClusters } from "#input/input.ts";
import type { Recorded, Snapshot } from "#input/snapshot-file.ts";
import { openSnapshot, recordedIn, snapshotsByCluster } from "#input/snapshot-file.ts";
import { describeRef, type KubeObject } from "#kube/objects.ts";
import { DumpReader } from "#store/dump-reader.ts";
import type { Gap } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import { someOf } from "#support/words.ts";
import type { System } from "#systems/system.ts";
import type { Host } from "../host.ts";
import { openDownstream } from "./downstream/index.ts";
import { requireTargets } from "./require-targets.ts";
import type { Scan, ScanOptions } from "./scan.ts";
import { isEmpty, scanSystems, withGaps } from "./scan.ts";

/** Scans the arguments of `-f`, which must be of one cluster. */
export async function scanFiles(paths: string[], host: Host, options: ScanOptions): Promise<Scan[]> {
  const scans = await scanFilesOfClusters(paths, host, options);
  onlyCluster(scans);
  return scans;
}

/** Judges each cluster in the arguments of `-f` by itself. If there are several, each scan names its `file`. */
export async function scanFilesOfClusters(
  paths: string[],
  host: Host,
  options: ScanOptions,
): Promise<Scan[]> {
  const { systems, observer, scope } = options;
  const sources = systems.flatMap(({ loader }) => loader.sources);
  const inputs = await readClusters(paths, host, { sources, warn: (message) => observer?.warn(message) });
  const scans = (await Array.fromAsync(inputs, (input) => scanInput(input, options))).flat();
  const { namespace } = scope;
  const isIn = ({ kind, metadata }: KubeObject): boolean =>
    (kind === "Namespace" ? metadata.name : metadata.namespace) === namespace;
  const isKnown = (): boolean =>
    inputs.some(({ objects }) => objects.some(isIn)) ||
    scans.some(({ select }) => select({ namespace, targets: [] }).length > 0);
  if (namespace && !isKnown()) throw new UserError(`namespace ${namespace} is not in the input`);
  return requireTargets(scans, options);
}

async function scanInput(input: ClusterInput, options: ScanOptions): Promise<Scan[]> {
  const { snapshots, file } = input;
  const scans = snapshots.length > 0 ? scanSnapshots(snapshots, options) : await scanDumps(input, options);
  const gaps = [...input.gaps, ...input.failedLists.flatMap((list) => gapOf(list, scans, options.systems))];
  return withGaps(scans, gaps).map((scan) => ({ file, ...scan }));
}

/** A list that failed is as bad as it would be on a cluster. One that nothing reads is no gap. */
function gapOf({ plural, file, reason }: FailedList, scans: Scan[], systems: System[]): Gap | [] {
  if (!plural) return { what: `part of ${file}`, cause: "omitted", reason, essential: isEmpty(scans) };
  const readers = systems.filter(({ loader }) =>
    loader.sources.some(({ resource }) => resource.plural === plural),
  );
  const isNeeded = (system: System): boolean =>
    system.loader.markers.some(
      (marker) => marker.plural === plural && !scans.some((scan) => scan.system === system),
    ) ||
    (system.loader.markers.length > 0 &&
      scans.some((scan) => scan.system === system) &&
      system.loader.sources.some(({ resource, essential }) => essential && resource.plural === plural));
  return readers.length > 0
    ? { what: plural, cause: "failed", reason, essential: readers.some(isNeeded) }
    : [];
}

async function scanDumps(input: Input, options: ScanOptions): Promise<Scan[]> {
  const { objects, replaced, alternatives, takenAt, hasOnlySomeSecrets } = input;
  const reader = new DumpReader(objects, hasOnlySomeSecrets, replaced);
  const now = options.now ?? takenAt ?? reader.now();
  const provider = combineProviders(options.values);
  const downstream = await openDownstream(options);
  const scanOf = (one: DumpReader): Promise<Scan[]> =>
    scanSystems(
      { reader: one, kind: "dump", downstream, provider, now: () => now, wait: async () => true },
      options,
    );
  const scans = await scanOf(reader);
  const gaps: Gap[] = [];
  for (const { objects: others, isEarlier } of alternatives)
    gaps.push(
      ...doubtsFrom(await scanOf(new DumpReader(others, hasOnlySomeSecrets, replaced)), scans, isEarlier),
    );
  return withGaps(scans, gaps);
}

/** The faults of another reading of the files that the judged one neither shows nor rules out. */
function doubtsFrom(other: Scan[], judged: Scan[], isEarlier: boolean): Gap[] {
  const objects = isEarlier ? judged.flatMap(selectedIn) : findingsOf(judged).map(({ object }) => object);
  const settled = new Set(objects.map(describeRef));
  const open = findingsOf(other).filter(
    (finding) => isFault(finding) && !settled.has(describeRef(finding.object)),
  );
  const reason = isEarlier
    ? "at fault in an earlier file, and either deleted since or left out of the newest; give the files one at a time"
    : "at fault if one file is newer than another that it overlaps, and nothing shows which is; give the files one at a time";
  const what = someOf([...new Set(open.map(({ object }) => describeRef(object)))]);
  return open.length > 0 ? [{ what, cause: "omitted", reason, essential: true }] : [];
}

function scanSnapshots(files: Input["snapshots"], options: ScanOptions): Scan[] {
  if (options.downstream)
    throw new UserError("a snapshot has no values to compare; pass --downstream-file when taking it");
  const snapshots = files
    .map(({ path, document }) => ({ ...openSnapshot(document, options.systems), path }))
    .sort((a, b) => a.takenAt - b.takenAt);
  const clusters = snapshotsByCluster(snapshots, options.systems);
  return clusters.flatMap((series) => {
    const file = clusters.length > 1 ? series.at(-1)?.path : undefined;
    return scanSeries(series, options).map((scan) => ({ ...scan, file }));
  });
}

function scanSeries(snapshots: Snapshot[], options: ScanOptions): Scan[] {
  return options.systems.flatMap((system) => {
    const judged: Scan[] = [];
    const seen = new Set<string>();
    for (const recorded of recordedIn(snapshots, system).toReversed()) {
      const scan = scanRecorded(system, recorded, options);
      const own = scan?.select({ targets: [] }).map(describeRef) ?? [];
      const [newest] = judged;
      if (scan && newest && own.some((id) => seen.has(id)))
        newest.gaps.push(...doubtsFrom([scan], judged, true));
      else if (scan) judged.push(scan);
      for (const id of own) seen.add(id);
    }
    return judged;
  });
}

function scanRecorded(system: System, recorded: Recorded, options: ScanOptions): Scan | undefined {
  const scope = scopeFor(system, options.scope);
  if (!scope) return undefined;
  const taken = options.overridesStuckAfter ? undefined : recorded.stuckAfterMs;
  const settings = { ...options.settings, stuckAfterMs: taken ?? options.settings.stuckAfterMs };
  const diagnosis = analyze(
    { ...recorded, analyzer: system.analyzer, now: options.now ?? recorded.now },
    { ...options, settings, scope, within: recorded.within },
  );
  const byWithheld = Map.groupBy(diagnosis.findings, (finding) => recorded.withheld.has(findingId(finding)));
  return {
    ...diagnosis,
    system,
    findings: byWithheld.get(false) ?? [],
    unconfirmed: byWithheld.get(true) ?? [],
  };
}
