import type { Finding } from "#analysis/finding.ts";
import { someOf } from "#support/words.ts";
import { bundleInputs } from "../facts/inputs.ts";
import type { BundleGroup } from "../facts/types.ts";

/** Fleet calls a Bundle Ready when it goes to no cluster at all. */
export function checkTargets(group: BundleGroup): Finding[] {
  const { bundle, deployments } = group;
  const targets = bundle?.emptyTargets;
  if (!bundle?.isObserved || !targets || bundle.error || bundle.deletingSince || deployments.length > 0)
    return [];
  return [
    {
      code: "no-cluster-targeted",
      severity: "info",
      object: group.ref,
      message:
        targets.length > 0 ? `No cluster matches its targets: ${someOf(targets, 5)}.` : "It has no targets.",
      impact: "Nothing is deployed, and Fleet calls it Ready.",
      evidence: { targets },
      next: [
        {
          note: "Compare the targets with the clusters' names and labels:",
          kubectl: ["get", "clusters.fleet.cattle.io", "-n", group.ref.namespace ?? "", "--show-labels"],
        },
      ],
      key: group.key,
      inputs: bundleInputs(group),
      fingerprint: `${bundle.generation}`,
    },
  ];
}
