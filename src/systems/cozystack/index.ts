import { holdsAllRead } from "#analysis/changes.ts";
import { CLUSTER_KEY } from "#analysis/finding.ts";
import type { System } from "#systems/system.ts";
import { assess } from "./checks/assess.ts";
import { CATALOGUE } from "./checks/catalogue.ts";
import { check, coverage } from "./checks/index.ts";
import { VARIANTS } from "./facts/config-hash.ts";
import { derive, type Facts, trackedIn } from "./facts/derive.ts";
import { STORED } from "./facts/stored.ts";
import { QUIET_MS, VARIANT_FLAG } from "./facts/verdict.ts";
import { collect, keysOf, ownersIn, prepare, SOURCES, select, TARGETS } from "./read/collect.ts";
import { ACTIONS } from "./repairs/actions.ts";
import { plan } from "./repairs/plan.ts";
import { HELM_RELEASE } from "./sources/helm-releases.ts";
import { DEFINITIONS } from "./sources/index.ts";
import { PACKAGE } from "./sources/packages.ts";
import { hashes, inspect } from "./view/inspect.ts";

export const cozystack: System<Facts> = {
  name: "cozystack",
  targetTypes: Object.values(TARGETS),
  options: {
    [VARIANT_FLAG]: {
      choices: VARIANTS,
      describe: "What Cozystack's controller hashes, if its image tag does not show that",
    },
  },
  loader: {
    markers: DEFINITIONS.map(({ resource }) => resource),
    dumpMarkers: [HELM_RELEASE, PACKAGE],
    sources: SOURCES,
    collect,
  },
  analyzer: { catalogue: CATALOGUE, derive, select, ownersIn, check, assess, coverage },
  stored: STORED,
  view: { hashes, inspect },
  differ: { tracked: trackedIn, wouldHold: holdsAllRead },
  repairer: { actions: ACTIONS, plan },
  watcher: { keysOf, prepare, debounceMs: QUIET_MS, periodicKeys: [CLUSTER_KEY] },
};
