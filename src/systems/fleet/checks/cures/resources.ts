// These steps say what to do about a deployment whose resources are not ready, or differ from its release.

import type { Finding } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { healStep, targetWords } from "#analysis/step.ts";
import type { StepTarget } from "#analysis/step-target.ts";
import { isWalkable } from "#workloads/walk.ts";
import { LABEL } from "../../api/labels.ts";
import type { TroubledResource } from "../../api/shapes.ts";
import { conflictingEdit, mayApplyServerSide } from "../../facts/conflicts.ts";
import { uninstallConsent } from "../../facts/consent.ts";
import { isAgentModified } from "../../facts/state.ts";
import type { DeploymentFacts } from "../../facts/types.ts";
import { FleetVersion } from "../../versions.ts";
import { onCluster, resourceTarget } from "./downstream.ts";
import { addingStep, authorStep, settingStep, type Troubled } from "./settings.ts";
import { lookDownstreamSteps, unreadyWalksOf, workloadSteps } from "./workloads.ts";

export type Cure = Pick<Finding, "repair" | "next">;

const MOST_COMMANDS = 3;
const DROP_FIELDS: Step = {
  note: "In that case take the fields out of the chart too. From Fleet v0.15 an upgrade fails on a field that another manager owns.",
};

/** Deleting one of these deletes volumes, or all the objects in it or of its kind. No such command is ever printed. */
export function holdsData(kind: string = ""): boolean {
  return ["PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition"].includes(
    kind,
  );
}

export function redeploying({ group, deployment }: Troubled, note: string, flags: string[] = []): Cure {
  const allow = ["redeploy", ...uninstallConsent(group)];
  return {
    repair: { action: "redeploy", allow, wasTried: deployment.wasRetried },
    next: [healStep([...targetWords(deployment.ref, "bd"), ...flags], allow, note)],
  };
}

export function resourceCure(troubled: Troubled): Cure {
  const { deployment } = troubled;
  const { nonReady = [], modified = [] } = deployment.unready ?? {};
  if (modified.length > 0 && (deployment.isReady || isAgentModified(deployment) || nonReady.length === 0))
    return driftCure(troubled, modified);
  const exact = workloadSteps(troubled);
  if (unreadyWalksOf(deployment).some(({ trouble }) => trouble)) return { next: exact };
  const looks = targetsOf(nonReady).map((target, index) =>
    onCluster(deployment, index === 0 ? "Their conditions and Events say what they lack:" : undefined, [
      "describe",
      target,
    ]),
  );
  const first = nonReady.some(isWalkable) ? lookDownstreamSteps(deployment) : [];
  const rest = exact.length > 0 ? exact : looks;
  return {
    next: [
      ...first,
      ...rest,
      authorStep(troubled, "If the last change to the Bundle caused this, correct that change"),
    ],
  };
}

function targetsOf(resources: TroubledResource[]): StepTarget[] {
  return resources.slice(0, MOST_COMMANDS).flatMap((one) => resourceTarget(one) ?? []);
}

/** The agent finds a release's objects by one label, so it no longer minds an object without that label. */
function extraSteps(deployment: DeploymentFacts, extra: TroubledResource[]): Step[] {
  const targets = targetsOf(extra);
  const keep =
    "The object has the release's label, but is not part of the release. To keep the object, and have Fleet ignore it:";
  const drop = "Or, if nothing needs the object or its data, delete it:";
  return [
    ...targets.map((target, index) =>
      onCluster(deployment, index === 0 ? keep : undefined, ["label", target, `${LABEL.objectSet}-`]),
    ),
    ...targets
      .filter(({ kind }) => !holdsData(kind))
      .map((target, index) => ({
        ...onCluster(deployment, index === 0 ? drop : undefined, ["delete", target]),
        canLoseData: true,
      })),
  ];
}

function driftCure(troubled: Troubled, modified: TroubledResource[]): Cure {
  const { deployment } = troubled;
  const byChange = Map.groupBy(modified, ({ kind, reasons: [change] }) =>
    change === "missing" && kind === "Job" ? "expired" : change,
  );
  const [expired = [], missing = [], edited = [], extra = [], taken = []] = [
    "expired",
    "missing",
    "modified",
    "extra",
    "owned by another release",
  ].map((change) => byChange.get(change));
  // An upgrade would run an expired Job again, and can fail on an edited field.
  const isRedeployed =
    missing.length > 0 && expired.length === 0 && !conflictingEdit(troubled.facts, deployment);
  const again = isRedeployed
    ? redeploying(troubled, "To put back what is missing, install the release again. That runs its hooks:")
    : undefined;
  const isCorrectable =
    missing.length + edited.length > 0 && expired.length === 0 && !deployment.unready?.correctsDrift;
  const goal =
    edited.length > 0
      ? "To have Fleet undo this and any later edit, which may be someone's hotfix"
      : "To have Fleet put it back each time";
  const next = [
    ...(again?.next ?? []),
    ...(isCorrectable ? [settingStep(troubled, goal, { correctDrift: { enabled: true } })] : []),
    ...ignoring(
      troubled,
      edited,
      `${isCorrectable ? "Or, if" : "If"} something on the cluster is meant to set these fields`,
    ),
    ...(edited.length > 0 && mayApplyServerSide(troubled.facts, deployment) ? [DROP_FIELDS] : []),
    ...ignoring(
      troubled,
      expired,
      "Kubernetes removes a finished Job once its ttlSecondsAfterFinished has passed, and a redeploy would run it again. To have Fleet ignore the missing Job",
    ),
    ...(taken.length > 0 ? [authorStep(troubled, "Leave the objects to one Bundle")] : []),
    ...extraSteps(deployment, extra),
  ];
  return { repair: again?.repair, next };
}

/** `op: ignore` is only for an object that is missing. */
function ignoring(troubled: Troubled, resources: TroubledResource[], goal: string): Step[] {
  // As a regular expression, a bare name would match every name that holds it.
  const isPattern = FleetVersion.of(troubled.facts.release).does("ignoresByPattern");
  const entries = resources.map(({ apiVersion, kind, namespace, name = "", pointers, reasons }) => ({
    apiVersion,
    kind,
    namespace,
    ...(reasons.includes("missing")
      ? { name: isPattern ? `^${name.replaceAll(".", "\\.")}$` : name, operations: [{ op: "ignore" }] }
      : { name, jsonPointers: pointers ?? ["JSON_POINTER"] }),
  }));
  const list = {
    path: ["diff", "comparePatches"],
    entries,
    hasOthers: troubled.deployment.hidesEdits === true,
  };
  return entries.length > 0 ? [addingStep(troubled, goal, list)] : [];
}
