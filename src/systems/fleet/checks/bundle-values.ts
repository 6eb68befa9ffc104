import { type Finding, healStep, type Step, targetWords } from "#analysis/finding.ts";
import { addressOf } from "#store/source.ts";
import {
  type BundleFault,
  bundleFaultOf,
  bundleInputs,
  describeClusters,
  uninstallConsent,
} from "../facts/state.ts";
import type { BundleGroup } from "../facts/types.ts";
import { LABEL } from "../objects.ts";
import { GIT_REPOS } from "../read/sources.ts";

const MESSAGES: Record<BundleFault, string> = {
  "bundle-values-missing": "The Bundle's values Secret is gone.",
  "bundle-values-mismatch":
    "The Bundle's values Secret does not hash to spec.valuesHash: it was altered, or fleet apply stopped between its two writes.",
};

export function checkBundleValues(group: BundleGroup): Finding[] {
  const { bundle, ref, deployments } = group;
  const code = bundle && !bundle.deletingSince && bundleFaultOf(bundle);
  if (!code) return [];
  const { recordedHash, secret, source } = bundle.values;
  const repo = bundle.labels?.[LABEL.repo];
  const action = source ? "restore" : repo && "force-sync";
  const allow = [...(source ? [] : ["force-sync"]), ...uninstallConsent(group)];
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
      holdsUp: deployments.map((deployment) => deployment.ref),
      key: group.key,
      inputs: [
        ...bundleInputs(group),
        ...(repo && !source ? [addressOf(GIT_REPOS, { ...ref, name: repo })] : []),
      ],
      fingerprint: [recordedHash, secret.hash, secret.version].join(" "),
    },
  ];
}
