import type { Finding } from "#analysis/finding.ts";
import { healStep, targetWords } from "#analysis/step.ts";
import { LABEL } from "../api/labels.ts";
import { syncConsent, uninstallConsent } from "../facts/consent.ts";
import { bundleInputs, syncInputs } from "../facts/inputs.ts";
import { reachedBy } from "../facts/progress.ts";
import { type BundleFault, bundleFaultOf, describeClusters, repoRefOf } from "../facts/state.ts";
import type { BundleGroup, FleetFacts } from "../facts/types.ts";

const MESSAGES: Record<BundleFault, string> = {
  "bundle-values-missing": "The Bundle's values Secret is gone.",
  "bundle-values-mismatch":
    "The Bundle's values Secret does not hash to spec.valuesHash: it was altered, or fleet apply stopped between its two writes.",
};

export function checkBundleValues(facts: FleetFacts, group: BundleGroup): Finding[] {
  const { bundle, ref } = group;
  const code = bundle && !bundle.deletingSince && bundleFaultOf(bundle);
  if (!code) return [];
  const { recordedHash, secret, source } = bundle.values;
  const repo = bundle.labels?.[LABEL.repo];
  const action = source ? "restore" : repo && "force-sync";
  const isSynced = action === "force-sync";
  const allow = isSynced ? syncConsent(facts, repoRefOf(bundle)) : uninstallConsent(group);
  const note = source
    ? "A copy of the right values was found, and its hash matches."
    : "Only Git has the values. A forced sync fetches them, and redeploys every Bundle of the repository.";
  const byHand = healStep(
    [...targetWords(ref), "--values-from", "FILE"],
    allow,
    "Apply the Bundle again from its source, or give heal a file with its values:",
  );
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
      next: [action ? healStep(targetWords(ref), allow, note) : byHand],
      holdsUp: reachedBy(group),
      key: group.key,
      inputs: [...bundleInputs(group), ...(isSynced ? syncInputs(facts, repoRefOf(bundle)) : [])],
      fingerprint: [recordedHash, secret.hash, secret.version].join(" "),
    },
  ];
}
