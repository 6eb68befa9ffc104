import type { Evidence, Scope, System } from "#analysis/analyzer.ts";
import type { Finding } from "#analysis/finding.ts";
import { idOf, type ObjectRef } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import { stringDataFinding } from "#systems/stringdata/finding.ts";
import { CATALOGUE } from "./checks/catalogue.ts";
import { checkFailure, checkKeyOrder, checkThrash } from "./checks/job.ts";
import { checkDrift, checkHash, checkStaleKeys } from "./checks/values.ts";
import { type ChartFacts, derive, type Facts, merge } from "./facts/derive.ts";
import { HELM_CHART } from "./objects.ts";
import { collect, isInScope, keysOf, prepare } from "./read/collect.ts";
import {
  APPLIED_SECRETS,
  CHARTS,
  CONFIG_MAPS,
  CONFIGS,
  JOB_EVENTS,
  JOBS,
  LEASES,
  RELEASE_RECORDS,
  SECRETS,
} from "./read/sources.ts";
import { ACTIONS } from "./repairs/actions.ts";
import { plan } from "./repairs/plan.ts";
import { hashes, inspect } from "./view/inspect.ts";

/** k3s-io/helm-controller, as k3s and RKE2 embed it. Its key is a HelmChart. */
export const helmController: System<Facts> = {
  name: "helm-controller",
  markers: [HELM_CHART],
  sources: [
    CHARTS,
    CONFIGS,
    JOBS,
    JOB_EVENTS,
    SECRETS,
    APPLIED_SECRETS,
    CONFIG_MAPS,
    LEASES,
    ...Object.values(RELEASE_RECORDS),
  ],
  actions: ACTIONS,
  targetTypes: [{ name: "helmchart", resource: HELM_CHART }],
  catalogue: CATALOGUE,
  collect,
  derive,
  select,
  check,
  gaps,
  hashes,
  inspect,
  plan,
  merge,
  keysOf,
  prepare,
};

function select({ charts }: Facts, scope: Scope): ObjectRef[] {
  return charts
    .filter(({ object, labels }) => isInScope({ ...object, labels }, scope))
    .flatMap(({ object, secrets }) => [object, ...secrets.map((secret) => secret.object)]);
}

function managed({ charts }: Facts): ChartFacts[] {
  return charts.filter(({ standing }) => standing === "managed");
}

function check({ facts, now }: Evidence<Facts>): Finding[] {
  return managed(facts)
    .flatMap((chart) => [
      checkThrash(chart, now, facts.leaderSince),
      checkKeyOrder(chart),
      checkFailure(chart),
      checkDrift(chart, facts.origin),
      checkStaleKeys(chart),
      checkHash(chart),
      ...chart.secrets.map(
        ({ object, trace }) => trace && stringDataFinding(object, trace, idOf(chart.object)),
      ),
    ])
    .filter((finding) => finding !== undefined);
}

/** A read that fails on a cluster is a gap already. These are what a dump leaves out. */
function gaps(facts: Facts): Gap[] {
  if (facts.origin !== "dump") return [];
  const lacking = managed(facts).flatMap(({ job, values, hash }) => [
    ...(job.state === "unread" ? [JOBS] : []),
    ...(values.state === "unread" ? [values.object.kind === "Secret" ? SECRETS : CONFIG_MAPS] : []),
    ...(job.uid && !hash.areSourcesKnown ? [CONFIGS] : []),
  ]);
  return Array.from(new Set(lacking), ({ what }) => ({ what, reason: "not in the input", essential: true }));
}
