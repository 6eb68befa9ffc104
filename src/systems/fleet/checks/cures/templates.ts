import type { Parts } from "#analysis/errors/record.ts";
import { patchStep, type Step } from "#analysis/step.ts";
import { CLUSTER } from "../../api/resources.ts";
import { fleetTarget, type Owner, settingStep } from "./settings.ts";

/** For a values template that reads a label, an annotation or a value which one Cluster lacks. */
export function clusterKeySteps({ key = "", workspace, cluster }: Parts): Step[] {
  const [, map, ...keys] = key.split(".");
  if (!cluster || !keys.every((one) => /^\w+$/.test(one))) return [];
  const target = fleetTarget({ kind: CLUSTER.kind, namespace: workspace, name: cluster });
  const note = "Give that cluster the key. The Bundle then goes on to all its clusters:";
  const templateValues = keys.reduceRight<unknown>((inner, one) => ({ [one]: inner }), "VALUE");
  return map === "ClusterValues"
    ? [patchStep(target, { spec: { templateValues } }, note)]
    : [{ note, kubectl: [map === "ClusterLabels" ? "label" : "annotate", target, `${keys[0]}=VALUE`] }];
}

/** Fleet reads every `${` in the values as the start of a template, also one that is meant for the application. */
export function shellVariableSteps(owner: Owner, { variable }: Parts): Step[] {
  const goal =
    // biome-ignore lint/suspicious/noTemplateCurlyInString: These are the delimiters of Fleet's templates.
    "A name in capitals between ${ and } is probably a variable of the application, and Fleet takes it for a function. Write it as ${`${NAME}`}. Or, if the values use no template of Fleet's at all";
  return variable === undefined ? [] : [settingStep(owner, goal, { helm: { disablePreProcess: true } })];
}
