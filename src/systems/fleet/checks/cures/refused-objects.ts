// These steps say what to do when Helm, Fleet or the API server refuses an object of the release.

import type { Parts } from "#analysis/errors/record.ts";
import type { Step } from "#analysis/step.ts";
import { describeRef } from "#kube/objects.ts";
import { LABEL } from "../../api/labels.ts";
import { COMMIT_HASH } from "../../api/names.ts";
import { errorTarget, lookSteps, onCluster } from "./downstream.ts";
import { holdsData } from "./resources.ts";
import type { Troubled } from "./settings.ts";
import { authorStep, objectWithSettings, settingStep } from "./settings.ts";

const LOSSES: Map<string, string> = new Map([
  ["batch/Job", "The Job then runs again"],
  ["apps/StatefulSet", "Its Pods and volume claims stay, and the new StatefulSet adopts them"],
  ["apps/Deployment", "Its Pods stop until then"],
  ["apps/DaemonSet", "Its Pods stop until then"],
  ["/Service", "It gets new addresses"],
  ["/Secret", "If the chart generates a password, that password changes"],
]);

/** The deployment's label names the newest commit, which need not be the one that made the change. */
export function revertStep(troubled: Troubled): Step {
  const commit = troubled.deployment.labels?.[LABEL.commit] ?? "";
  if (objectWithSettings(troubled.group)) return authorStep(troubled, "Undo the change");
  return COMMIT_HASH.test(commit)
    ? {
        note: `Undo the change in Git. Fleet is at commit ${commit.slice(0, 8)}; if that commit made the change:`,
        git: ["revert", commit],
      }
    : { note: "Undo the change in Git:", git: ["revert", "BAD_COMMIT"] };
}

export function immutableSteps(troubled: Troubled, parts: Parts): Step[] {
  const { deployment } = troubled;
  const revert = revertStep(troubled);
  if (holdsData(parts.kind)) return [revert];
  const target = errorTarget(deployment, parts);
  if (!target) {
    const note =
      "The other way is to delete the object, with any data that it holds. The error does not say where it is:";
    return [revert, ...lookSteps(deployment, parts, note)];
  }
  const type = `${target.group}/${target.kind}`;
  const loss = LOSSES.get(type) ?? "Any data that it holds, or that its operator keeps for it, is lost";
  const note = `Or keep the change to ${describeRef(target)}, and delete that object, so that the agent makes it anew. ${loss}:`;
  const flags = type === "apps/StatefulSet" ? ["--cascade=orphan"] : [];
  return [revert, { ...onCluster(deployment, note, ["delete", target, ...flags]), canLoseData: true }];
}

/** Helm's error gives no API group, and nothing of this object was read, so no command may delete it. */
export function notOwnedSteps(troubled: Troubled, parts: Parts): Step[] {
  const goal = "If the release should own that object, and delete it when it is uninstalled";
  return [
    settingStep(troubled, goal, { helm: { takeOwnership: true } }),
    ...lookSteps(
      troubled.deployment,
      parts,
      "Or see whose object it is, and give one of the two another name:",
    ),
  ];
}
