import { holdsAllRead } from "#analysis/changes.ts";
import type { System } from "#systems/system.ts";
import { HELM_CHART } from "./api/objects.ts";
import { assess } from "./checks/assess.ts";
import { CATALOGUE } from "./checks/catalogue.ts";
import { check, coverage } from "./checks/index.ts";
import { derive, type Facts, ownersIn, trackedIn } from "./facts/derive.ts";
import { STORED } from "./facts/stored.ts";
import { collect, keysOf, prepare, select } from "./read/collect.ts";
import { ACTIONS } from "./repairs/actions.ts";
import { plan } from "./repairs/plan.ts";
import { SOURCES } from "./sources/index.ts";
import { hashes, inspect } from "./view/inspect.ts";

/** k3s-io/helm-controller, as k3s and RKE2 embed it. Its key is a HelmChart. */
export const helmController: System<Facts> = {
  name: "helm-controller",
  targetTypes: [{ name: "helmchart", resource: HELM_CHART }],
  loader: { markers: [HELM_CHART], sources: SOURCES, collect, usualNamespaces: ["kube-system"] },
  analyzer: { catalogue: CATALOGUE, derive, select, ownersIn, check, assess, coverage },
  stored: STORED,
  view: { hashes, inspect },
  differ: { tracked: trackedIn, wouldHold: holdsAllRead },
  repairer: { actions: ACTIONS, plan },
  watcher: { keysOf, prepare, namespacesOf: (_source, namespace) => [namespace] },
};
