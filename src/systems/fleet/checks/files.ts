// These checks find what Fleet passes over in silence: a file that no agent deploys, and a template that is never rendered.

import { CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { parseId, refOf } from "#kube/objects.ts";
import { someOf } from "#support/words.ts";
import { CLUSTER } from "../api/resources.ts";
import type { BundleGroup, FleetFacts } from "../facts/types.ts";
import { authorStep, fleetTarget, settingStep } from "./cures/settings.ts";

export function checkFiles(facts: FleetFacts, group: BundleGroup): Finding[] {
  const { ref, bundle } = group;
  const files = bundle?.files?.besideChart;
  if (!files?.length || bundle?.deletingSince) return [];
  const task =
    "Move the manifests into the chart's templates folder, or into a folder with a fleet.yaml of their own";
  return [
    {
      code: "file-not-deployed",
      severity: "info",
      object: ref,
      message: `The Bundle holds manifests beside its Helm chart: ${someOf(files, 5)}. The agent installs only the chart.`,
      impact: "Their objects are on no cluster, and Fleet calls the Bundle Ready.",
      evidence: { files },
      next: [authorStep({ facts, group }, task)],
      key: CLUSTER_KEY,
      inputs: [],
      fingerprint: "",
    },
  ];
}

export function checkUnrendered(facts: FleetFacts, group: BundleGroup): Finding[] {
  return group.deployments.flatMap(({ ref, cluster, unrenderedPaths: paths }): Finding | [] => {
    if (!paths || !cluster) return [];
    const target = fleetTarget(refOf(CLUSTER.kind, parseId(cluster)));
    const goal =
      "Or, if the text is meant for the application, Fleet would fail on it once the cluster has a label. To prevent that";
    return {
      code: "values-not-rendered",
      severity: "info",
      object: ref,
      about: group.ref,
      message: `The deployment's values hold \${…} as plain text, at ${someOf(paths, 5)}. Fleet renders no template for a cluster that has no labels, and it never fills in environment variables.`,
      impact: "The release gets that text unchanged.",
      evidence: { cluster, paths },
      next: [
        {
          note: "If it is a template for Fleet, give the cluster any label. All its Bundles are then rendered again:",
          kubectl: ["label", target, "KEY=VALUE"],
        },
        settingStep({ facts, group }, goal, { helm: { disablePreProcess: true } }),
      ],
      key: CLUSTER_KEY,
      inputs: [],
      fingerprint: "",
    };
  });
}
