import type { Parts } from "#analysis/errors/record.ts";
import { patchStep, type Step } from "#analysis/step.ts";
import { CLUSTER } from "../../api/resources.ts";
import { fleetTarget } from "./settings.ts";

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
