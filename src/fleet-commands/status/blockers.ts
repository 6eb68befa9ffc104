// `status TARGET` and `wait` say what holds each deployment back. Those that read alike share one entry.

import type { Diagnosis } from "#analysis/diagnosis.ts";
import type { AgedMessage } from "#analysis/finding.ts";
import { describeRef } from "#kube/objects.ts";
import { aroundAge, withRangeOfAges } from "#report/ages.ts";
import { MOST_NAMES } from "#report/printer.ts";
import { HELD_UP_BY, type RolloutWords } from "#report/rollout-words.ts";
import { MOST_ROWS, type TableStyle } from "#report/table.ts";
import { groupsOf } from "#support/collections.ts";
import { count, someOf } from "#support/words.ts";
import { offlineRoot } from "#systems/fleet/checks/stalls/clusters.ts";
import type { FleetFacts } from "#systems/fleet/facts/types.ts";
import { type Blocker, type FleetStatus, reasonOf } from "./status.ts";

/** `words` were made with the blockers, since a wait that is cut short takes its findings back afterwards. */
type Source = { diagnosis: Diagnosis; words: RolloutWords };
type Shown = Blocker & AgedMessage;

export function blockersIn({ bundles }: FleetStatus): Blocker[] {
  return bundles.flatMap(({ deployments }) =>
    deployments.flatMap(({ object, cluster, verdict }) => {
      const reason = verdict.state !== "accepted" && reasonOf(verdict);
      return reason ? { object, cluster, ...reason } : [];
    }),
  );
}

/** Prints one entry for each reason, with the clusters and the Bundles that share it. */
export function printBlockers(
  style: TableStyle,
  source: Source,
  blockers: Blocker[],
  tag: string = "HELD BACK",
): void {
  const { printer, isWide } = style;
  const reasonKey = (one: Shown): unknown => [one.cause, isWide ? one.message : aroundAge(one)];
  const ofObjects = groupsOf(inWords(source, blockers), (one) => [
    one.object.kind,
    one.object.name,
    reasonKey(one),
  ]);
  const entries = groupsOf(ofObjects, (alike) => [
    reasonKey(alike[0]),
    alike[0].cluster === undefined || isWide ? alike[0].object : alike.map(({ cluster }) => cluster).sort(),
  ]);
  for (const entry of isWide ? entries : entries.slice(0, MOST_ROWS))
    printEntry(style, tag, entry.flat() as [Shown, ...Shown[]]);
  if (!isWide && entries.length > MOST_ROWS)
    printer.line(["dim", `and ${entries.length - MOST_ROWS} more (-o wide shows them)`]);
}

function printEntry({ printer, isWide }: TableStyle, tag: string, alike: [Shown, ...Shown[]]): void {
  const [{ object, cluster, cause }] = alike;
  const clusters = [...new Set(alike.flatMap((one) => one.cluster ?? []))];
  const bundles = cluster === undefined ? [] : [...new Set(alike.map((one) => one.object.name))];
  const ofDeployments = bundles.length > 1 ? count(bundles.length, "Bundle") : `Bundle ${object.name}`;
  printer.heading(["yellow", tag], cause, cluster === undefined ? printer.name(object) : ofDeployments);
  if (clusters.length > 0) printer.field("On", printer.clusters(clusters, isWide));
  if (bundles.length > 1) printer.field("Which", someOf(bundles, MOST_NAMES));
  printer.field("Why", withRangeOfAges(alike));
  printer.line();
}

/** What its own cluster does to a deployment reads the same on each cluster, so the cluster's name is left out. */
function inWords({ diagnosis, words }: Source, blockers: Blocker[]): Shown[] {
  if (blockers.length === 0) return [];
  const facts = diagnosis.facts as FleetFacts;
  const clusters = new Map(facts.clusters.map((one) => [one.deploymentNamespace, one]));
  const ages = new Map(
    [...diagnosis.findings, ...diagnosis.unconfirmed, ...diagnosis.ignored].map(({ message, age }) => [
      message,
      age,
    ]),
  );
  return blockers.map((blocker) => {
    const cause = words.of(blocker);
    const cluster = clusters.get(blocker.object.namespace);
    const lead = cluster && `${HELD_UP_BY}${describeRef(cluster.ref)}. `;
    if (!lead || !blocker.message.startsWith(lead)) return { ...blocker, cause };
    const message = blocker.message.slice(lead.length);
    // A silence that is shorter than --stuck-after has no finding yet.
    const isYoungSilence = cause === "agent-offline" && !ages.has(message);
    if (isYoungSilence) ages.set(message, offlineRoot({ ...diagnosis, facts }, cluster).age);
    return { ...blocker, cause, message, age: ages.get(message) };
  });
}
