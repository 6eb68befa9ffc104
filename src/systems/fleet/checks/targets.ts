import type { Finding } from "#analysis/finding.ts";
import { parseId } from "#kube/objects.ts";
import { someOf } from "#support/words.ts";
import { bundleInputs } from "../facts/inputs.ts";
import { gitRepoOf } from "../facts/state.ts";
import type { BundleGroup, FleetFacts } from "../facts/types.ts";
import { FleetVersion } from "../versions.ts";
import { authorStep, fleetTarget, settingStep } from "./cures/settings.ts";

/** Fleet calls a Bundle Ready when it goes to no cluster at all. */
export function checkTargets(facts: FleetFacts, group: BundleGroup): Finding[] {
  const { bundle, deployments } = group;
  const targets = bundle?.emptyTargets;
  if (!bundle?.isObserved || !targets || bundle.error || bundle.deletingSince || deployments.length > 0)
    return [];
  const repo = gitRepoOf(facts, bundle);
  return [
    {
      code: "no-cluster-targeted",
      severity: "info",
      object: group.ref,
      message:
        targets.length > 0
          ? `No cluster matches its targets: ${someOf(targets, 5)}.`
          : "The Bundle has no targets.",
      impact: "Nothing is deployed, and Fleet calls the Bundle Ready.",
      evidence: { targets },
      next: [
        {
          note: "Compare the targets with the clusters' names and labels:",
          kubectl: ["get", "clusters.fleet.cattle.io", "-n", group.ref.namespace ?? "", "--show-labels"],
        },
        repo
          ? {
              note: "Label the clusters, or correct spec.targets:",
              kubectl: ["edit", fleetTarget(repo.ref)],
            }
          : authorStep({ facts, group }, "Correct the targets"),
      ],
      key: group.key,
      inputs: bundleInputs(group),
      fingerprint: `${bundle.generation}`,
    },
  ];
}

export function checkCustomizations(facts: FleetFacts, group: BundleGroup): Finding[] {
  const { shadowed, deletingSince } = group.bundle ?? {};
  if (!shadowed || deletingSince) return [];
  const sentences = shadowed.map(
    ({ name, by, clusters }) =>
      `The customization ${name} selects ${someOf(clusters.map((id) => parseId(id).name))}, and is never used, because ${someOf(by)} comes first.`,
  );
  const hasMode = FleetVersion.of(facts.release).does("splitsTargets") !== false;
  const goal =
    "Each cluster can get every customization that selects it. That changes all clusters that two or more select. To turn it on";
  return [
    {
      code: "customization-shadowed",
      severity: "info",
      object: group.ref,
      message: sentences.join(" "),
      impact: "Fleet gives a cluster only the first customization that selects it.",
      evidence: { customizations: shadowed },
      next: [
        hasMode
          ? settingStep({ facts, group }, goal, { targetCustomizationMode: "AllMatches" })
          : authorStep(
              { facts, group },
              "Fleet v0.16 has targetCustomizationMode: AllMatches. Until then, change the order of targetCustomizations",
            ),
      ],
      key: group.key,
      inputs: [],
      fingerprint: "",
    },
  ];
}
