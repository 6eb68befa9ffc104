// What a changed Bundle will run into, or leave undone, although Fleet takes it.

import { idOf } from "#kube/objects.ts";
import { someOf } from "#support/words.ts";
import { fileFactsOf } from "#systems/fleet/api/file-facts.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import { conflictingEdit } from "#systems/fleet/facts/conflicts.ts";
import { derive } from "#systems/fleet/facts/derive.ts";
import { listersOf } from "#systems/fleet/facts/listers.ts";
import { isAgentOffline } from "#systems/fleet/facts/state.ts";
import { changingFunctionsIn } from "#systems/fleet/model/changing-values.ts";
import { matchersOf, namesGroups } from "#systems/fleet/model/targeting.ts";
import { CLUSTER_GROUPS, CLUSTERS, CONFIG } from "#systems/fleet/sources/management.ts";
import type { PlanContext } from "./context.ts";
import { folded, problemOf } from "./problems.ts";
import { GIT_REPO_JOBS, WHOLE_BUNDLES } from "./sources.ts";
import type { Step } from "./steps.ts";
import type { Problem } from "./types.ts";

export function notesOn(context: PlanContext, bundle: Bundle, steps: Step[]): Problem[] {
  const reached = steps.filter(({ action }) => action === "create" || action === "update");
  return [
    ...pinned(context, bundle),
    ...randomValues(bundle),
    ...besideChart(context, bundle),
    ...unmatched(context, bundle),
    ...offline(context, bundle, reached),
    ...conflicts(context, bundle, reached),
  ];
}

function pinned({ after }: PlanContext, bundle: Bundle): Problem[] {
  const { namespace, labels } = bundle.metadata;
  const name = labels?.[LABEL.repo] ?? "";
  const { revision } = after.get(GIT_REPO_JOBS, { namespace, name })?.spec ?? {};
  const isMoved =
    after.get(GIT_REPO_JOBS, { namespace, name }) !== after.base?.get(GIT_REPO_JOBS, { namespace, name });
  if (!revision || isMoved) return [];
  const message = `GitRepo ${name} is pinned to ${revision}, so merging changes nothing yet. This plan is for when the pin moves.`;
  return [problemOf(bundle, { code: "repo-pinned", severity: "info", message, evidence: { revision } })];
}

function randomValues(bundle: Bundle): Problem[] {
  const functions = changingFunctionsIn(bundle);
  if (functions.length === 0) return [];
  const message = `Its values call ${functions.join(" and ")}. If that reaches the result, each of Fleet's passes makes a new ID, and the release loops: it is installed again for ever.`;
  return [
    problemOf(bundle, { code: "random-values", severity: "warning", message, evidence: { functions } }),
  ];
}

function unmatched({ after, members }: PlanContext, bundle: Bundle): Problem[] {
  const { namespace = "" } = bundle.metadata;
  const isKnown =
    after.wasListed(CLUSTERS, namespace) &&
    (after.wasListed(CLUSTER_GROUPS, namespace) || !bundle.spec.targets?.some(namesGroups));
  const customizations = isKnown ? matchersOf(listersOf(after), bundle)[0].unmatchedAmong(members) : [];
  if (customizations.length === 0) return [];
  const message = `No cluster matches the customization ${someOf(customizations)}.`;
  return [
    problemOf(bundle, {
      code: "customization-unmatched",
      severity: "info",
      message,
      evidence: { customizations },
    }),
  ];
}

function offline({ store, now }: PlanContext, bundle: Bundle, steps: Step[]): Problem[] {
  const { checkinIntervalMs } = store.list(CONFIG)[0] ?? {};
  const message = "Their agents are offline, so the change waits until they are back.";
  return folded(bundle, steps, ({ member: { cluster } }) => {
    const lastSeen = cluster.status.agent?.lastSeen ?? undefined;
    return lastSeen && isAgentOffline({ lastSeen, checkinIntervalMs }, now)
      ? { code: "agent-offline", severity: "info", message, evidence: {} }
      : undefined;
  });
}

function conflicts({ store }: PlanContext, bundle: Bundle, steps: Step[]): Problem[] {
  const edited = steps.filter(
    ({ before, after }) =>
      before.deployment?.status.troubled?.modified?.length && !after?.variant.options.helm?.force,
  );
  if (edited.length === 0) return [];
  const facts = derive(store, () => [], idOf(bundle.metadata));
  const byCluster = new Map(facts.groups[0]?.deployments.map((one) => [one.cluster, one]));
  return folded(bundle, edited, ({ member }) => {
    const deployment = byCluster.get(member.id);
    const edit = deployment && conflictingEdit(facts, deployment);
    const message = `${edit}. The upgrade will fail on a field conflict, and the agent repeats it for ever. diagnose gives the cure.`;
    return edit ? { code: "field-conflict", severity: "warning", message, evidence: {} } : undefined;
  });
}

/** A misspelt key has the same effect, and Fleet says nothing of it. */
export function removedPartitions(bundle: Bundle, live: Bundle): Problem[] {
  const [before = [], after = []] = [live, bundle].map(({ spec }) => spec.rolloutStrategy?.partitions);
  const partitions = before
    .filter(({ name }) => !after.some((one) => one.name === name))
    .map(({ name }) => name || "unnamed");
  if (after.length >= before.length) return [];
  const effect = after.length === 0 ? " Every cluster then gets a change without waiting for another." : "";
  const message = `Its rolloutStrategy loses the ${partitions.length > 1 ? "partitions" : "partition"} ${someOf(partitions)}.${effect} If that is not meant, check the spelling of the keys in fleet.yaml.`;
  return [
    problemOf(bundle, { code: "partition-removed", severity: "warning", message, evidence: { partitions } }),
  ];
}

/** A file that the commit leaves as it is only gets a note. */
function besideChart({ store }: PlanContext, bundle: Bundle): Problem[] {
  const files = fileFactsOf(bundle.spec, false)?.besideChart ?? [];
  if (files.length === 0) return [];
  const message = `The agent installs only the chart, and never these manifests beside it: ${someOf(files, 10)}. Move them into its templates folder, or into a folder with a fleet.yaml of their own.`;
  const stray = (one?: Bundle): unknown =>
    one?.spec.resources?.filter(({ name = "" }) => files.includes(name));
  const severity = Bun.deepEquals(stray(bundle), stray(store.get(WHOLE_BUNDLES, bundle.metadata)))
    ? "info"
    : "warning";
  return [problemOf(bundle, { code: "file-not-deployed", severity, message, evidence: { files } })];
}
