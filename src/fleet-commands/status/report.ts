import type { Verdict } from "#analysis/verdict.ts";
import { idOf } from "#kube/objects.ts";
import type { RolloutWords } from "#report/rollout-words.ts";
import type { TableStyle } from "#report/table.ts";
import { MOST_ROWS, printTable, SHORT_TABLE } from "#report/table.ts";
import type { Place } from "#store/source.ts";
import { formatAge } from "#support/duration.ts";
import { someOf } from "#support/words.ts";
import { type BundleStatus, byVerdict, type FleetStatus, reasonOf } from "./status.ts";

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
  const style = { ...plain, words: status.words };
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
    .map(({ bundle, commit, clusters: { targeted, current, behind, faulty }, verdictInScope }) => ({
      verdict: verdictInScope,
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
        printer.name(object),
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
      printer.name(object) + (changedAt ? ` (last changed ${ageOf(changedAt)})` : ""),
  );
  if (pauses.length === 0) return;
  printer.paragraph(someOf(pauses, style.isWide ? Infinity : SHORT_TABLE), "Paused: ");
  printer.line();
}

const shortCommit = (revision: string): string => revision.replace(/^([\da-f]{8})[\da-f]{32,}$/, "$1");

/** Without `showsAll`, this gives only the deployments that are known to run an earlier commit. */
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
  style: TableStyle & { mostUnfolded?: number; words: RolloutWords },
  noun: string,
  header: string[],
  rows: Row[],
): void {
  const stated = rows.map(({ verdict, cells }) => ({
    state: verdict.state,
    cells: [...cells, [verdict.state, style.words.ofVerdict(verdict)].filter(Boolean).join(": ")],
  }));
  printTable(style, noun, [...header, "STATE"], stated);
}
