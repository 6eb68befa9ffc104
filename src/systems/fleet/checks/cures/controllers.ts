import type { Step } from "#analysis/step.ts";
import { logStep } from "#analysis/step.ts";
import { LABEL } from "../../api/labels.ts";
import { CONTROLLER_NAME, DEFAULT_SYSTEM_NAMESPACE } from "../../api/names.ts";
import { GIT_REPO, HELM_OP } from "../../api/resources.ts";
import type { FleetFacts, ObjectFacts } from "../../facts/types.ts";
import { fleetWords } from "./settings.ts";

const DEPLOYMENTS: Record<string, string> = { [GIT_REPO.kind]: "gitjob", [HELM_OP.kind]: "helmops" };

function controllerWords(
  { systemNamespace = DEFAULT_SYSTEM_NAMESPACE }: FleetFacts,
  { ref, labels }: ObjectFacts,
): string[] {
  const shard = labels?.[LABEL.shard];
  return [
    `deployment/${DEPLOYMENTS[ref.kind] ?? CONTROLLER_NAME}${shard ? `-shard-${shard}` : ""}`,
    "-n",
    systemNamespace,
  ];
}

export function controllerLogStep(
  facts: FleetFacts,
  object: ObjectFacts,
  note: string = "Its controller's log may say why:",
): Step {
  return logStep(controllerWords(facts, object), note);
}

/** For an object that its controller does not get to. */
export function controllerSteps(facts: FleetFacts, object: ObjectFacts): Step[] {
  const controller = controllerWords(facts, object);
  const unshard = {
    note: "If no such shard is installed, take the label off, here and where the object comes from:",
    kubectl: ["label", ...fleetWords(object.ref), `${LABEL.shard}-`],
  };
  return [
    { note: "See that its controller runs, and read its log:", kubectl: ["get", ...controller] },
    { kubectl: ["logs", ...controller, "--tail=50"] },
    {
      note: "If it hangs, restart it. No release is touched:",
      kubectl: ["rollout", "restart", ...controller],
    },
    ...(object.labels?.[LABEL.shard] ? [unshard] : []),
  ];
}
