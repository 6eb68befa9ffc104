import type { SecretData, System } from "#analysis/analyzer.ts";
import { ESTATE } from "#analysis/finding.ts";
import { idOf, type KubeObject, type Name } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import type { Source } from "#store/source.ts";
import type { Snapshot } from "#store/store.ts";
import { CATALOGUE } from "./checks/catalogue.ts";
import { check, secretsLeftOut } from "./checks/index.ts";
import { derive } from "./facts/derive.ts";
import { select, TARGETS } from "./facts/select.ts";
import type { FleetFacts } from "./facts/types.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, bundleNameOf, GIT_REPO, HELM_OP } from "./objects.ts";
import { collect, collectDetails } from "./read/collect.ts";
import { BUNDLES, DEPLOYMENTS, HELM_OPS, OPTIONS_SECRETS, SOURCES, VALUES_SECRETS } from "./read/sources.ts";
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

  keysOf(source: Source, object: KubeObject, snapshot: Snapshot): string[] {
    if (source === BUNDLES || source === VALUES_SECRETS || source === HELM_OPS)
      return [idOf(object.metadata)];
    const deployment =
      source === OPTIONS_SECRETS
        ? snapshot.get(DEPLOYMENTS, object.metadata)
        : source === DEPLOYMENTS && object;
    // The other kinds only bear on findings that take minutes to ripen, which the periodic pass covers.
    return deployment ? [idOf(bundleNameOf(deployment))] : [];
  },

  periodicKeys: [ESTATE],

  async prepare(collector: Collector, key: string): Promise<void> {
    if (key !== ESTATE) return;
    const { snapshot } = collector;
    await collectDetails(collector, snapshot.list(BUNDLES), snapshot.list(DEPLOYMENTS));
  },

  *proven({ families }: FleetFacts): Iterable<[Name, SecretData | undefined]> {
    for (const { bundle, deployments } of families) {
      for (const { ref, values } of bundle ? [bundle, ...deployments] : deployments) {
        yield [ref, values.source === "live" ? values.sealed?.open().proven : undefined];
      }
    }
  },
};
