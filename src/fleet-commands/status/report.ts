import type { Verdict } from "#analysis/verdict.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import { withAgesOf, withoutAges } from "#report/ages.ts";
import type { TableStyle } from "#report/table.ts";
import { MOST_ROWS, printTable, SHORT_TABLE } from "#report/table.ts";
import type { Place } from "#store/source.ts";
import { groupsOf } from "#support/collections.ts";
import { formatAge } from "#support/duration.ts";
import { someOf } from "#support/words.ts";
import type { Blocker } from "./status.ts";
import { type BundleStatus, byVerdict, type FleetStatus, reasonOf } from "./status.ts";
import { wordFor } from "./words.ts";

export type StatusStyle = TableStyle & { now: number };
type Fields = Record<"sources" | "clusters" | "bundles" | "paused", object[]>;
type Row = { verdict: Verdict; cells: string[] };

/** There is a status for each management cluster: none without Fleet, and perhaps several under `--contexts`. */
export function statusFields(statuses: (FleetStatus & Place)[], withDeployments: boolean): object {
  const rowsOf = (list: keyof Fields): object[] =>
    statuses.flatMap((status) =>
      fieldsOf(status, withDeployments)[list].map((row) => ({
        ...row,
        context: status.context,
        file: status.file,
      })),
    );
  return {
    controllers: statuses.map(({ release, context, file }) => ({ release: release ?? null, context, file })),
    sources: rowsOf("sources"),
    clusters: rowsOf("clusters"),
    bundles: rowsOf("bundles"),
    paused: rowsOf("paused"),
  };
}

function fieldsOf({ sources, clusters, bundles, paused }: FleetStatus, withDeployments: boolean): Fields {
  const verdictFields = (verdict: Verdict): object => ({
    verdict: verdict.state,
    cause: reasonOf(verdict)?.cause,
  });
  return {
    sources: sources.map(
      ({ object, branch, revision, commit, chartVersion, polledAt, isPaused, verdict }) => ({
        ...object,
        branch: branch ?? null,
        revision: revision ?? chartVersion?.wanted ?? null,
        commit: commit ?? null,
        version: chartVersion?.chosen,
        polledAt: polledAt ?? null,
        paused: isPaused === true,
        ...verdictFields(verdict),
      }),
    ),
    clusters: clusters.map(({ cluster: { ref, lastSeen, isPaused }, displayName, deployments, verdict }) => ({
      name: ref.name,
      namespace: ref.namespace,
      displayName,
      agentSeen: lastSeen ?? null,
      paused: isPaused === true,
      deployments,
      ...verdictFields(verdict),
    })),
    bundles: bundles.map(({ bundle: { ref, isPaused }, commit, clusters: counts, deployments, verdict }) => ({
      name: ref.name,
      namespace: ref.namespace,
      commit: commit ?? null,
      paused: isPaused === true,
      clusters: counts,
      ...verdictFields(verdict),
      deployments: withDeployments
        ? deployments.map((one) => ({
            object: one.object,
            cluster: one.cluster,
            commit: one.commit,
            current: one.isCurrent,
            ...verdictFields(one.verdict),
          }))
        : undefined,
    })),
    paused: paused.map(({ object }) => object),
  };
}

export function printStatus(plain: StatusStyle, status: FleetStatus, withDeployments: boolean): void {
  const style = { ...plain, faults: status.faults };
  const { printer, now } = style;
  const ageOf = (time: string | undefined): string =>
    time ? `${formatAge(now - Date.parse(time))} ago` : "never";
  const numbers = (...amounts: (number | null)[]): string[] => amounts.map((amount) => `${amount ?? "?"}`);
  // Little was read of a row outside the scope, so it is shown only if that little says something.
  const isShown = ({ isInScope, verdict }: { isInScope: boolean; verdict: Verdict }): boolean =>
    isInScope || verdict.state !== "unchecked";
  const clusters = status.clusters
    .filter(isShown)
    .map(({ cluster, displayName, deployments: { sound, waiting, faulty }, verdictInScope }) => ({
      verdict: verdictInScope,
      cells: [
        printer.shortId(idOf({ ...cluster.ref, name: displayName })),
        ageOf(cluster.lastSeen),
        ...numbers(sound, waiting, faulty),
      ],
    }));
  const bundles = status.bundles
    .filter(isShown)
    .map(({ bundle, commit, clusters: { targeted, current, behind, faulty }, verdict }) => ({
      verdict,
      cells: [
        printer.shortId(idOf(bundle.ref)),
        commit?.slice(0, 8) ?? "-",
        numbers(current, targeted).join("/"),
        ...numbers(behind, faulty),
      ],
    }));
  const sources = status.sources.map(
    ({ object, branch, revision, commit, chartVersion, polledAt, verdict }) => ({
      verdict,
      cells: [
        printer.shortened(describeRef(object)),
        chartVersion
          ? chartVersion.wanted || "newest"
          : revision
            ? `pin ${shortCommit(revision)}`
            : (branch ?? "-"),
        (chartVersion?.chosen ?? shortCommit(commit ?? "")) || "-",
        polledAt ? ageOf(polledAt) : "-",
      ],
    }),
  );
  printRows(
    { ...style, mostUnfolded: 2 * MOST_ROWS },
    "source",
    ["SOURCE", "FOLLOWS", "AT", "POLLED"],
    sources,
  );
  printRows(style, "Bundle", ["BUNDLE", "COMMIT", "CURRENT", "BEHIND", "FAULTY"], bundles);
  printRows(style, "cluster", ["CLUSTER", "AGENT SEEN", "SOUND", "WAITING", "FAULTY"], byVerdict(clusters));
  const showsAll = withDeployments || bundles.length < status.bundles.length;
  printRows(style, "deployment", ["CLUSTER", "BUNDLE", "RUNS"], deploymentRows(status.bundles, showsAll));
  const pauses = status.paused.map(
    ({ object, changedAt }) =>
      printer.shortened(describeRef(object)) + (changedAt ? ` (last changed ${ageOf(changedAt)})` : ""),
  );
  if (pauses.length === 0) return;
  printer.paragraph(someOf(pauses, style.isWide ? Infinity : SHORT_TABLE), "Paused: ");
  printer.line();
}

const shortCommit = (revision: string): string => revision.replace(/^([\da-f]{8})[\da-f]{32,}$/, "$1");

/** Without `showsAll`, only those that are known to run an earlier commit. */
function deploymentRows(bundles: BundleStatus[], showsAll: boolean): Row[] {
  const rows = bundles.flatMap(({ commit: ofBundle, deployments }) =>
    deployments
      .filter(({ commit, isCurrent }) => showsAll || (commit && commit !== ofBundle && !isCurrent))
      .map(({ cluster, bundle, commit, verdict }) => ({
        verdict,
        cells: [cluster, bundle, commit?.slice(0, 8) ?? (ofBundle ? `not ${ofBundle.slice(0, 8)}` : "-")],
      })),
  );
  return byVerdict(rows);
}

function printRows(
  style: TableStyle & { mostUnfolded?: number; faults: Set<string> },
  noun: string,
  header: string[],
  rows: Row[],
): void {
  const stated = rows.map(({ verdict, cells }) => ({
    state: verdict.state,
    cells: [...cells, [verdict.state, causeShownFor(verdict, style.faults)].filter(Boolean).join(": ")],
  }));
  printTable(style, noun, [...header, "STATE"], stated);
}

/** A canary that is not ready holds its partition, and is not held by it. */
function causeShownFor(verdict: Verdict, faults: Set<string>): string | undefined {
  const { cause } = reasonOf(verdict) ?? {};
  if (!("finding" in verdict)) return cause && wordFor(cause, faults);
  const { object, evidence } = verdict.finding;
  if (cause !== "partition-held" || object.kind !== "BundleDeployment") return cause;
  return (evidence.workloads as { cause?: string }[] | undefined)?.[0]?.cause ?? "deployment-not-ready";
}

/** One entry for each reason, with the clusters that share it. */
export function printBlockers(
  { printer, isWide }: TableStyle,
  blockers: Blocker[],
  tag: string = "HELD BACK",
): void {
  // What its own cluster does to a deployment reads the same on each of them.
  const folding = blockers.map((blocker) => ({
    ...blocker,
    message: blocker.message.replace(/^Held up by Cluster \S+\/(\S+)\. /, (whole, name) =>
      name === blocker.cluster ? "" : whole,
    ),
  }));
  const entries = groupsOf(folding, ({ object, message }) => [
    object.kind,
    object.name,
    isWide ? message : withoutAges(message),
  ]);
  for (const alike of isWide ? entries : entries.slice(0, MOST_ROWS)) {
    const [{ object, cluster, cause }] = alike;
    const clusters = alike.flatMap((blocker) => blocker.cluster ?? []);
    const subject = cluster === undefined ? describeRef(object) : `Bundle ${object.name}`;
    printer.heading(["yellow", tag], cause, subject);
    if (clusters.length > 0) printer.field("On", printer.clusters(clusters, isWide));
    printer.field("Why", withAgesOf(alike.map(({ message }) => message)));
    printer.line();
  }
  if (!isWide && entries.length > MOST_ROWS)
    printer.line(["dim", `and ${entries.length - MOST_ROWS} more (-o wide shows them)`]);
}

export function blockersIn({ bundles }: FleetStatus): Blocker[] {
  return bundles.flatMap(({ deployments }) =>
    deployments.flatMap(({ object, cluster, verdict }) => {
      const reason = verdict.state !== "accepted" && reasonOf(verdict);
      return reason ? { object, cluster, ...reason } : [];
    }),
  );
}
