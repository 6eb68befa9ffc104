import type { System } from "#systems/system.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER, GIT_REPO, HELM_OP } from "./api/resources.ts";
import { CATALOGUE } from "./checks/catalogue.ts";
import { check, gaps, unchecked } from "./checks/index.ts";
import { countReleases } from "./checks/release-coverage.ts";
import { derive } from "./facts/derive.ts";
import { select, TARGETS } from "./facts/select.ts";
import { STORED } from "./facts/stored.ts";
import type { FleetFacts } from "./facts/types.ts";
import { collect } from "./read/collect.ts";
import { NAMESPACE_FLAG } from "./read/install.ts";
import { adviseOnRancher } from "./read/rancher.ts";
import { ACTIONS } from "./repairs/actions.ts";
import { plan } from "./repairs/plan.ts";
import { DOWNSTREAM_SOURCES } from "./sources/downstream.ts";
import { SOURCES } from "./sources/management.ts";
import { hashRows } from "./view/hashes.ts";
import { inspect } from "./view/inspect.ts";
import { WATCHER } from "./watch/index.ts";

/** Rancher Fleet. Its key is a Bundle. */
export const fleet: System<FleetFacts> = {
  name: "fleet",
  analyzer: {
    markers: [BUNDLE, BUNDLE_DEPLOYMENT, CLUSTER, GIT_REPO, HELM_OP],
    sources: SOURCES,
    downstreamSources: DOWNSTREAM_SOURCES,
    catalogue: CATALOGUE,
    targetTypes: Object.values(TARGETS),
    options: {
      [NAMESPACE_FLAG]: { describe: "Where Fleet's controller runs (default: look for it)", takesName: true },
    },
    collect,
    derive,
    select,
    check,
    gaps,
    unchecked,
    countReleases,
    stored: STORED,
  },
  view: { hashes: hashRows, inspect },
  repairer: {
    actions: Object.values(ACTIONS),
    optIns: {
      uninstall:
        "Heal a Bundle although Fleet will then uninstall it from clusters that are no longer targets.",
      regenerate: "Have Fleet render values again under a rollout strategy, in waves within its limits.",
    },
    plan,
  },
  watcher: WATCHER,
  adviseOnRancher,
};
