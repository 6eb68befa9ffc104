import { because } from "#analysis/reasons.ts";
import { mayOwn, mayPatch, type Right } from "#kube/access.ts";
import { idOf, SECRET } from "#kube/objects.ts";
import { type Action, type Effect, type Repair, seenIf } from "#repair/plan.ts";
import { splitId } from "../api/names.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, GIT_REPO } from "../api/resources.ts";
import { endConflictStep } from "../checks/release-evidence.ts";
import { labelDrift } from "../facts/labels.ts";
import { bundleFaultOf, faultOf, hasValuesError } from "../facts/state.ts";
import type { BundleGroup, DeploymentFacts, FleetFacts } from "../facts/types.ts";

type FleetAction = Action<FleetFacts>;
type Located = { group: BundleGroup; deployment?: DeploymentFacts };

const WRITE_VALUES: Right[] = [
  { resource: SECRET, verbs: ["create", "patch"] },
  ...[BUNDLE, BUNDLE_DEPLOYMENT].map(mayPatch),
  ...[BUNDLE, BUNDLE_DEPLOYMENT].map(mayOwn),
];

const indexes: WeakMap<FleetFacts, Map<string, Located>> = new WeakMap();

/** A Bundle and its deployments share a name, and never a namespace. */
function locate(facts: FleetFacts, { object }: Repair): Located | undefined {
  const entriesOf = (group: BundleGroup): [string, Located][] => [
    [group.key, { group }],
    ...group.deployments.map((deployment): [string, Located] => [
      idOf(deployment.ref),
      { group, deployment },
    ]),
  ];
  return indexes.getOrInsertComputed(facts, () => new Map(facts.groups.flatMap(entriesOf))).get(idOf(object));
}

function onDeployment(
  effect: (deployment: DeploymentFacts, group: BundleGroup, repair: Repair) => Effect,
): FleetAction["effect"] {
  return (facts: FleetFacts, repair: Repair): Effect => {
    const { group, deployment } = locate(facts, repair) ?? {};
    return group && deployment ? effect(deployment, group, repair) : "moot";
  };
}

/** A deployment that Fleet has since deleted no longer freezes the Bundle either. */
function valuesEffect(facts: FleetFacts, repair: Repair): Effect {
  const { group, deployment } = locate(facts, repair) ?? {};
  return seenIf(deployment ? !faultOf(deployment) : !(group?.bundle && bundleFaultOf(group.bundle)));
}

/** The cause must be gone, however young it looks: a finding would wait for `--stuck-after`. */
function nudgeEffect(facts: FleetFacts, repair: Repair): Effect {
  const { group, deployment } = locate(facts, repair) ?? {};
  const bundle = group?.bundle;
  if (!group || !bundle) return "moot";
  if (!bundle.isObserved || hasValuesError(bundle)) return "awaited";
  if (deployment)
    return seenIf(
      deployment.values.proof !== "regenerating" && labelDrift(bundle, [deployment]).length === 0,
    );
  if (repair.code === null) return seenIf(!group.deployments.some(({ values }) => values.lacksStagedValues));
  return seenIf(
    !group.deployments.some(
      ({ id = "", content }) => content === "absent" && splitId(id).content === bundle.content,
    ),
  );
}

/** All that decides which values the agent reads, and whether Fleet has anything left to write. */
export function redeployFingerprint(
  { bundle }: BundleGroup,
  { generation, id, values }: DeploymentFacts,
): string {
  return [bundle?.generation, generation, id, values.secret.version].join(" ");
}

/**
 * Where the release is read, it must hold the right values. Elsewhere, the install had them only if they stood
 * unchanged from our write until the agent's answer.
 */
function redeployEffect(deployment: DeploymentFacts, group: BundleGroup, { fingerprint }: Repair): Effect {
  const { id, appliedId, isRedeployOwed, error, running } = deployment;
  if (running?.state === "verified" && !error) return "seen";
  // The agent tries again for ever, and often without a word in the status.
  if (appliedId !== id && running?.attempt)
    return {
      failure: because("Helm fails to install it, and the agent keeps trying", running.attempt).slice(0, -1),
      instead: running.attempt.cause === "conflict" ? [endConflictStep(deployment)] : undefined,
    };
  if (appliedId !== id || isRedeployOwed || fingerprint !== redeployFingerprint(group, deployment))
    return "awaited";
  if (error) return { failure: "the agent could not install the release; diagnose gives the cause" };
  if (running?.difference) return { failure: "the agent installed it, and its values still differ" };
  return seenIf(!running);
}

const VALUES_ACTION: Omit<FleetAction, "name"> = {
  rights: WRITE_VALUES,
  isReversible: true,
  awaits: "the Secret to hold the proven values under a matching hash",
  effect: valuesEffect,
};

export const ACTIONS = {
  rehash: { name: "rehash", ...VALUES_ACTION },
  restore: { name: "restore", ...VALUES_ACTION },
  regenerate: {
    name: "regenerate",
    rights: [BUNDLE, BUNDLE_DEPLOYMENT].map(mayPatch),
    isReversible: true,
    awaits: "Fleet to render the values again",
    effect: onDeployment((deployment) =>
      seenIf(deployment.values.proof !== "regenerating" && !faultOf(deployment)),
    ),
  },
  nudge: {
    name: "nudge",
    rights: [mayPatch(BUNDLE)],
    isReversible: false,
    awaits: "Fleet's controller to get through a pass over the Bundle",
    effect: nudgeEffect,
  },
  reown: {
    name: "reown",
    rights: [mayPatch(SECRET), mayOwn(BUNDLE_DEPLOYMENT)],
    isReversible: true,
    awaits: "the Secret to name its present owner",
  },
  redeploy: {
    name: "redeploy",
    risk: "Install a release again with its proven values.",
    rights: [mayPatch(BUNDLE_DEPLOYMENT), { ...mayPatch(BUNDLE_DEPLOYMENT), subresource: "status" }],
    isReversible: false,
    awaits: "the cluster's agent to install the release",
    effect: onDeployment(redeployEffect),
  },
  "mark-verified": {
    name: "mark-verified",
    rights: [mayPatch(BUNDLE_DEPLOYMENT)],
    isReversible: false,
    awaits: "the note to be cleared",
    effect: onDeployment(({ isRedeployOwed }) => seenIf(!isRedeployOwed)),
  },
  "force-sync": {
    name: "force-sync",
    risk: "Apply a GitRepo again, which redeploys all of its Bundles.",
    rights: [mayPatch(GIT_REPO)],
    isReversible: false,
    awaits: "the GitRepo's job to apply the Bundle again",
    effect: valuesEffect,
  },
  "delete-orphan": {
    name: "delete-orphan",
    risk: "Delete an options Secret that nothing refers to.",
    rights: [{ resource: SECRET, verbs: ["delete"] }],
    isReversible: true,
    awaits: "the Secret to be gone",
    effect: ({ straySecrets }: FleetFacts, { object }: Repair): Effect =>
      seenIf(!straySecrets.some(({ ref }) => idOf(ref) === idOf(object))),
  },
  "remove-finalizer": {
    name: "remove-finalizer",
    risk: "Remove Fleet's finalizer from a deleted Bundle that has no deployment left.",
    rights: [mayPatch(BUNDLE)],
    isReversible: false,
    awaits: "the Bundle to be gone",
  },
} satisfies Record<string, FleetAction>;
