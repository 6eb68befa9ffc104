import type { SecretData, System } from "#analysis/analyzer.ts";
import { CLUSTER_KEY } from "#analysis/finding.ts";
import { idOf, type KubeObject, type Name } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import { CATALOGUE } from "./checks/catalogue.ts";
import { check, secretsLeftOut } from "./checks/index.ts";
import { derive } from "./facts/derive.ts";
import { select, TARGETS } from "./facts/select.ts";
import type { FleetFacts } from "./facts/types.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, bundleNameOf, GIT_REPO, HELM_OP } from "./objects.ts";
import { collect, collectDetails } from "./read/collect.ts";
import {
  BUNDLE_DEPLOYMENTS,
  BUNDLES,
  HELM_OPS,
  OPTIONS_SECRETS,
  SOURCES,
  VALUES_SECRETS,
} from "./read/sources.ts";
import { ACTIONS } from "./repairs/actions.ts";
import { plan } from "./repairs/plan.ts";
import { hashRows } from "./view/hashes.ts";
import { inspect } from "./view/inspect.ts";

export const fleet: System<FleetFacts> = {
  name: "fleet",
  markers: [BUNDLE, BUNDLE_DEPLOYMENT, GIT_REPO, HELM_OP],
  sources: SOURCES,
  actions: Object.values(ACTIONS),
  targetTypes: Object.values(TARGETS),
  catalogue: CATALOGUE,
  optIns: {
    uninstall:
      "Heal a Bundle although Fleet will then uninstall it from clusters that are no longer targets.",
    regenerate: "Have Fleet render values again under a rollout strategy, in waves within its limits.",
  },
  collect,
  derive,
  select,
  check,
  gaps: secretsLeftOut,
  hashes: hashRows,
  inspect,
  plan,

  keysOf(source: Source, object: KubeObject, store: Store): string[] {
    if (source === BUNDLES || source === VALUES_SECRETS || source === HELM_OPS)
      return [idOf(object.metadata)];
    const deployment =
      source === OPTIONS_SECRETS
        ? store.get(BUNDLE_DEPLOYMENTS, object.metadata)
        : source === BUNDLE_DEPLOYMENTS && object;
    // The other kinds only bear on findings that take minutes to ripen, which the periodic pass covers.
    return deployment ? [idOf(bundleNameOf(deployment))] : [];
  },

  periodicKeys: [CLUSTER_KEY],

  async prepare(collector: Collector, key: string): Promise<void> {
    if (key !== CLUSTER_KEY) return;
    const { store } = collector;
    await collectDetails(collector, store.list(BUNDLES), store.list(BUNDLE_DEPLOYMENTS));
  },

  *proven({ families }: FleetFacts): Iterable<[Name, SecretData | undefined]> {
    for (const { bundle, deployments } of families) {
      for (const { ref, values } of bundle ? [bundle, ...deployments] : deployments) {
        yield [ref, values.source === "live" ? values.sealed?.open().proven : undefined];
      }
    }
  },
};
