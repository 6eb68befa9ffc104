import type { Step } from "#analysis/step.ts";
import { type StepTarget, targetOf } from "#analysis/step-target.ts";
import { DEPLOYMENT } from "#kube/objects.ts";
import { workloadCure } from "#workloads/cures.ts";
import { LABEL } from "../../api/labels.ts";
import { CONTROLLER_NAME } from "../../api/names.ts";
import { GIT_REPO, HELM_OP } from "../../api/resources.ts";
import type { FleetFacts, LeaseFacts, ObjectFacts } from "../../facts/types.ts";
import { fleetTarget } from "./settings.ts";

const DEPLOYMENTS: Record<string, string> = { [GIT_REPO.kind]: "gitjob", [HELM_OP.kind]: "helmops" };

/** Fleet's chart gives each controller's Deployment this name. */
function controllerNameOf({ ref, labels }: ObjectFacts): string {
  const shard = labels?.[LABEL.shard];
  return `${DEPLOYMENTS[ref.kind] ?? CONTROLLER_NAME}${shard ? `-shard-${shard}` : ""}`;
}

/** Gives undefined unless Fleet's own Deployment, or the Lease of this controller, shows where it runs. */
function controllerOf(
  { systemNamespace: namespace, release }: FleetFacts,
  object: ObjectFacts & { lease?: LeaseFacts },
): StepTarget | undefined {
  // A shard that no Lease vouches for may never have been installed.
  const isInstalled = object.lease?.state === "present" || (release && !object.labels?.[LABEL.shard]);
  return namespace && isInstalled
    ? targetOf(DEPLOYMENT, { namespace, name: controllerNameOf(object) })
    : undefined;
}

function findingStep(object: ObjectFacts, note: string): Step {
  const selector = `--field-selector=metadata.name=${controllerNameOf(object)}`;
  return { note, kubectl: ["get", "deployments.apps", "-A", selector] };
}

export function controllerLogStep(
  facts: FleetFacts,
  object: ObjectFacts,
  note: string = "The controller's log may say why:",
): Step {
  const controller = controllerOf(facts, object);
  return controller ? { note, kubectl: ["logs", controller, "--tail=50"] } : findingStep(object, note);
}

/** Gives the steps for an object that its controller does not get to. */
export function controllerSteps(facts: FleetFacts, object: ObjectFacts & { lease?: LeaseFacts }): Step[] {
  const controller = controllerOf(facts, object);
  const unshard: Step = {
    note: "If no such shard is installed, remove the label, both with this command and in the source that the object comes from:",
    kubectl: ["label", fleetTarget(object.ref), `${LABEL.shard}-`],
  };
  const walk = object.lease?.controller;
  if (controller && walk?.trouble) {
    // A restart cures a controller that hangs, and none whose Pod has a fault.
    const { steps, change } = workloadCure(walk);
    const note = `${change}. Make that change in the values of Fleet's chart too, or its next upgrade undoes it:`;
    return change ? [...steps, { note, kubectl: ["edit", controller] }] : steps;
  }
  const steps: Step[] = controller
    ? [
        { note: "Check that Fleet's controller runs, and read its log:", kubectl: ["get", controller] },
        { kubectl: ["logs", controller, "--tail=50"] },
        { note: "If it hangs, restart it. No release is touched:", kubectl: ["rollout restart", controller] },
      ]
    : [
        findingStep(
          object,
          "Find Fleet's controller, and check that it runs. Read its log, and restart it if it hangs:",
        ),
      ];
  return object.labels?.[LABEL.shard] ? [...steps, unshard] : steps;
}
