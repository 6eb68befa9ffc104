// Restoring values does not change what already runs, and only the operator can know whether it should.
import { healStep, type Step, targetWords } from "../../../doctor/finding.ts";
import type { Repair } from "../../../doctor/repair.ts";
import { describeRef, idOf } from "../../../kube/objects.ts";
import type { DeploymentFacts, Family } from "../facts.ts";
import { basisOfDeployment, faultOf } from "../state.ts";
import { redeploy } from "./writes.ts";

/** For each named deployment, and each whose lost or stale values `running` repairs. */
export function redeploysOf({ deployments }: Family, running: Repair[], namedIds: Set<string>): Repair[] {
  const repairs = new Map(running.map((repair) => [describeRef(repair.object), repair]));
  return deployments.flatMap((deployment): Repair[] => {
    const repair = repairs.get(describeRef(deployment.ref));
    const isAsked = namedIds.has(idOf(deployment.ref)) || (repair && mayRunWrongValues(repair));
    if (!isAsked || deployment.isRedeployDue || deployment.deletingSince) return [];
    return [
      {
        object: deployment.ref,
        code: null,
        action: "redeploy",
        summary: "Have the agent install the release again, with the proven values.",
        blocked: willBeProven(deployment, repair) ? undefined : "its values are not proven",
        last: true,
        basis: basisOfDeployment(deployment),
        writes: () => redeploy(deployment),
      },
    ];
  });
}

function willBeProven(deployment: DeploymentFacts, repair: Repair | undefined): boolean {
  const { proof } = deployment.values;
  if (!faultOf(deployment)) return proof === "proven";
  const hasId = proof !== "unpromoted" && proof !== "regenerating";
  return hasId && (repair?.action === "restore" || repair?.action === "rehash");
}

export function redeployAdvice(family: Family, running: Repair[]): Step[] {
  const [first, ...others] = running.filter(mayRunWrongValues);
  if (!first) return [];
  const target = others.length > 0 && family.bundle ? family.ref : first.object;
  const note =
    "The running release is not verified: it may have been installed with the wrong values. To install it again:";
  return [healStep(targetWords(target), ["redeploy"], note)];
}

function mayRunWrongValues({ code }: Repair): boolean {
  return code === "live-values-lost" || code === "live-values-stale";
}
