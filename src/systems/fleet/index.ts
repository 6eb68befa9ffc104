import { CONFIG_MAP, DEPLOYMENT, LEASE } from "#kube/objects.ts";
import type { System } from "#systems/system.ts";
import { CONTROLLER_NAME, DEFAULT_SYSTEM_NAMESPACE } from "./api/names.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER, GIT_REPO, HELM_OP } from "./api/resources.ts";
import { assess } from "./checks/assess.ts";
import { CATALOGUE } from "./checks/catalogue.ts";
import { check, coverage } from "./checks/index.ts";
import { WAIT_CAUSES } from "./checks/wait-causes.ts";
import { derive } from "./facts/derive.ts";
import { ownersIn } from "./facts/owners.ts";
import { select, TARGETS } from "./facts/select.ts";
import { clusterSetsAmong } from "./facts/shared-labels.ts";
import { STORED } from "./facts/stored.ts";
import type { FleetFacts } from "./facts/types.ts";
import { collect, SILENT_CLUSTERS } from "./read/collect.ts";
import { NAMESPACE_FLAG } from "./read/install.ts";
import { adviseOnRancher } from "./read/rancher.ts";
import { ACTIONS } from "./repairs/actions.ts";
import { plan } from "./repairs/plan.ts";
import { DOWNSTREAM_SOURCES } from "./sources/downstream.ts";
import { SOURCES } from "./sources/management.ts";
import { DIFFER } from "./view/changes.ts";
import { hashRows } from "./view/hashes.ts";
import { inspect } from "./view/inspect.ts";
import { shortNames } from "./view/short-names.ts";
import { WATCHER } from "./watch/index.ts";

/** Rancher Fleet. Its key is a Bundle. */
export const fleet: System<FleetFacts> = {
  name: "fleet",
  targetTypes: Object.values(TARGETS),
  options: {
    [NAMESPACE_FLAG]: { describe: "Where Fleet's controller runs (default: look for it)", takesName: true },
  },
  loader: {
    markers: [BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER, GIT_REPO, HELM_OP],
    sources: SOURCES,
    downstreamSources: DOWNSTREAM_SOURCES,
    collect,
    earlySuspects: SILENT_CLUSTERS,
    usualNamespaces: ["fleet-default", "fleet-local"],
    adviseOnRancher,
  },
  analyzer: {
    catalogue: CATALOGUE,
    waitCauses: Object.values(WAIT_CAUSES),
    derive,
    select,
    ownersIn,
    check,
    assess,
    coverage,
  },
  stored: STORED,
  view: { hashes: hashRows, inspect, shortNames, clusterSets: ({ clusters }) => clusterSetsAmong(clusters) },
  differ: DIFFER,
  repairer: {
    actions: ACTIONS,
    optIns: {
      uninstall:
        "Heal a Bundle although Fleet will then uninstall it from clusters that are no longer targets.",
      regenerate: "Have Fleet render values again under a rollout strategy, in waves within its limits.",
    },
    plan,
  },
  watcher: WATCHER,
  workspaces: {
    controllerNamespace: DEFAULT_SYSTEM_NAMESPACE,
    controllerFlag: NAMESPACE_FLAG,
    controllerRights: [
      { resource: LEASE, verbs: ["get"] },
      ...[DEPLOYMENT, CONFIG_MAP].map((resource) => ({ resource, name: CONTROLLER_NAME, verbs: ["get"] })),
    ],
  },
};
