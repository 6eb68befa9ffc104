import { type Finding, healStep, type Step, targetWords } from "#analysis/finding.ts";
import type { Address } from "#store/source.ts";
import { addressOf } from "#store/source.ts";
import { LABEL } from "../api/labels.ts";
import { syncConsent, uninstallConsent, untargetedDeployments } from "../facts/consent.ts";
import { bundleInputs } from "../facts/inputs.ts";
import { undeployedOf } from "../facts/progress.ts";
import { type BundleFault, bundleFaultOf, describeClusters, groupsOfSameRepo } from "../facts/state.ts";
import type { BundleFacts, BundleGroup, FleetFacts } from "../facts/types.ts";
import { BUNDLE_DEPLOYMENTS, BUNDLES, GIT_REPOS } from "../sources/management.ts";

const MESSAGES: Record<BundleFault, string> = {
  "bundle-values-missing": "The Bundle's values Secret is gone.",
  "bundle-values-mismatch":
    "The Bundle's values Secret does not hash to spec.valuesHash: it was altered, or fleet apply stopped between its two writes.",
};

export function checkBundleValues(facts: FleetFacts, group: BundleGroup): Finding[] {
  const { bundle, ref, deployments } = group;
  const code = bundle && !bundle.deletingSince && bundleFaultOf(bundle);
  if (!code) return [];
  const { recordedHash, secret, source } = bundle.values;
  const repo = bundle.labels?.[LABEL.repo];
  const action = source ? "restore" : repo && "force-sync";
  const isSynced = action === "force-sync";
  const allow = isSynced ? syncConsent(facts, bundle) : uninstallConsent(group);
  const remedy = source
    ? "The right values are at hand, and proven."
    : "Only Git has the values. A forced sync fetches them, and redeploys every Bundle of the repository.";
  const byHand: Step = {
    note: "Apply the Bundle again from its source, or give its values to heal with --values-from FILE.",
  };
  return [
    {
      code,
      severity: "error",
      object: ref,
      message: MESSAGES[code],
      impact: `Nothing more rolls out to ${describeClusters(group)}, and no condition says so.`,
      evidence: {
        recordedHash,
        computedHash: secret.hash ?? null,
        provenSource: source ?? null,
        secretLastWrite: secret.lastWrite,
      },
      repair: action ? { action, allow } : undefined,
      next: [action ? healStep(targetWords(ref), allow, remedy) : byHand],
      holdsUp: [...deployments.map((deployment) => deployment.ref), ...undeployedOf(group)],
      key: group.key,
      inputs: [...bundleInputs(group), ...(isSynced ? syncInputs(facts, bundle) : [])],
      fingerprint: [recordedHash, secret.hash, secret.version].join(" "),
    },
  ];
}

/** The GitRepo, its Bundles, and those of their deployments that stand in the way of a sync. */
function syncInputs(facts: FleetFacts, bundle: BundleFacts): Address[] {
  const groups = groupsOfSameRepo(facts, bundle);
  const obstacles = groups.flatMap((group) => [
    ...untargetedDeployments(group),
    ...group.deployments.filter(({ isModified }) => isModified),
  ]);
  return [
    addressOf(GIT_REPOS, { ...bundle.ref, name: bundle.labels?.[LABEL.repo] ?? "" }),
    ...groups.map(({ ref }) => addressOf(BUNDLES, ref)),
    ...obstacles.map(({ ref }) => addressOf(BUNDLE_DEPLOYMENTS, ref)),
  ];
}
