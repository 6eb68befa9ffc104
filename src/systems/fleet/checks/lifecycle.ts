// These checks find what `fleet apply` can leave behind: a Bundle that will not go, a taken name, labels that did not follow.

import type { Finding } from "#analysis/finding.ts";
import { hasWaited } from "#analysis/grace.ts";
import type { Step } from "#analysis/step.ts";
import { healStep, removeFinalizerStep, targetWords } from "#analysis/step.ts";
import { latest } from "#kube/metadata.ts";
import { describeRef, idOf } from "#kube/objects.ts";
import { addressOf } from "#store/source.ts";
import { someOf } from "#support/words.ts";
import { BUNDLE_FINALIZER, LABEL } from "../api/labels.ts";
import { uninstallConsent } from "../facts/consent.ts";
import { bundleInputs } from "../facts/inputs.ts";
import { labelDrift } from "../facts/labels.ts";
import type { FleetEvidence } from "../facts/state.ts";
import { controllerOf, countDeployments, faultOf, mayBeFrozen } from "../facts/state.ts";
import type { BundleFacts, BundleGroup, FleetFacts, ObjectFacts } from "../facts/types.ts";
import { BUNDLE_DEPLOYMENTS, BUNDLES, HELM_OPS } from "../sources/management.ts";
import { controllerSteps } from "./cures/controllers.ts";
import { fleetTarget } from "./cures/settings.ts";

const isFleets = (finalizer: string): boolean => finalizer.startsWith("fleet.cattle.io/");

export function checkStuckDeleting(evidence: FleetEvidence, group: BundleGroup): Finding[] {
  const { bundle, deployments, ref } = group;
  if (!bundle?.deletingSince || !hasWaited(evidence, bundle.deletingSince)) return [];
  const heldByOthers = [...deployments, bundle].find(({ finalizers }) =>
    finalizers?.some((name) => !isFleets(name)),
  );
  const root = heldByOthers ?? deployments[0] ?? bundle;
  const finalizer = root.finalizers?.find((name) => !isFleets(name)) ?? root.finalizers?.[0];
  const remaining = countDeployments(evidence.facts, group);
  const isRemovable = remaining === 0 && bundle.finalizers?.includes(BUNDLE_FINALIZER);
  const holder = finalizer
    ? `finalizer ${finalizer} on ${root === bundle ? "the Bundle itself" : describeRef(root.ref)}`
    : `${describeRef(root.ref)}, which Fleet has not deleted`;
  const isAbandoned = !heldByOthers && controllerOf(bundle, evidence.now) === "dead";
  return [
    {
      code: "bundle-stuck-deleting",
      severity: "error",
      object: ref,
      message: `The Bundle is still being deleted, held by ${holder}.${isAbandoned ? " No controller is running for its shard." : ""}`,
      impact:
        "Until the Bundle is gone, fleet apply refuses a Bundle of this name, and so fails for the whole repository.",
      evidence: {
        since: bundle.deletingSince,
        finalizer,
        heldAt: root.ref,
        remainingDeployments: remaining,
      },
      repair: isRemovable ? { action: "remove-finalizer", allow: ["remove-finalizer"] } : undefined,
      next: isRemovable
        ? [healStep(targetWords(ref), ["remove-finalizer"], "None of its deployments remains.")]
        : finalizerSteps(evidence.facts, bundle, heldByOthers),
      key: group.key,
      inputs: [...bundleInputs(group), ...(root === bundle ? [] : [addressOf(BUNDLE_DEPLOYMENTS, root.ref)])],
      fingerprint: `${idOf(root.ref)} ${finalizer}`,
    },
  ];
}

function finalizerSteps(facts: FleetFacts, bundle: BundleFacts, heldByOthers?: ObjectFacts): Step[] {
  if (!heldByOthers) return controllerSteps(facts, bundle);
  const { ref, finalizers = [] } = heldByOthers;
  const note =
    "That finalizer is not Fleet's. If its controller is gone for good, remove the finalizer. That skips the controller's clean-up:";
  return [
    removeFinalizerStep(fleetTarget(ref), finalizers, finalizers.find((name) => !isFleets(name)) ?? "", note),
  ];
}

export function checkNameClash({ facts }: FleetEvidence, { bundle, key, ref }: BundleGroup): Finding[] {
  const helmOp = facts.helmOps.find((candidate) => idOf(candidate.ref) === key);
  if (!helmOp || helmOp.deletingSince || !bundle || bundle.isHelmOp || bundle.deletingSince) return [];
  const repo = bundle.labels?.[LABEL.repo];
  return [
    {
      code: "bundle-name-clash",
      severity: "error",
      object: helmOp.ref,
      message: `A Bundle ${repo ? `of GitRepo ${repo}` : "that no HelmOp made"} already has this HelmOp's name.`,
      impact: "The HelmOp deploys nothing, though it says Ready.",
      evidence: { bundle: key, gitRepo: repo },
      next: [
        {
          note: "Create the HelmOp again under another name, from your own manifest or from the output of this command. Do not rename the Bundle, because that would install its releases again:",
          kubectl: ["get", fleetTarget(helmOp.ref), "-o", "yaml"],
        },
      ],
      key,
      inputs: [addressOf(BUNDLES, ref), addressOf(HELM_OPS, ref)],
      fingerprint: "",
    },
  ];
}

export function checkLabels(evidence: FleetEvidence, group: BundleGroup): Finding[] {
  const { bundle } = group;
  // Labels stay behind whenever the whole Bundle does, and that has a finding of its own.
  if (
    !bundle?.isObserved ||
    bundle.error ||
    bundle.deletingSince ||
    controllerOf(bundle, evidence.now) === "dead"
  )
    return [];
  const drifted = labelDrift(bundle, group.deployments).filter(
    ([deployment]) =>
      !faultOf(deployment) &&
      hasWaited(evidence, bundle.lastWrite && latest(bundle.changedAt, deployment.changedAt)),
  );
  if (drifted.length === 0 || mayBeFrozen(group)) return [];
  const allow = uninstallConsent(group);
  return drifted.map(([{ ref }, keys]) => ({
    code: "labels-out-of-sync",
    severity: "warning",
    object: ref,
    about: group.ref,
    message: `The deployment's labels differ from its Bundle's, though Fleet has had time to copy them: ${someOf(keys, 5)}.`,
    impact: "Selectors, such as those of dependsOn, see the old labels.",
    evidence: { bundle: group.key, labels: keys },
    repair: { action: "nudge", allow },
    next: [healStep(targetWords(group.ref), allow)],
    key: group.key,
    inputs: [addressOf(BUNDLE_DEPLOYMENTS, ref), ...bundleInputs(group)],
    fingerprint: `${keys} ${bundle.changedAt}`,
  }));
}
