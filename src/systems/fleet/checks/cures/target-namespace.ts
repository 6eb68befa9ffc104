// These steps say what to do when a release has a cluster-scoped object, which a fixed namespace forbids.
// Fleet uninstalls a release that changes its namespace, so each step keeps every release where it is.

import type { Step } from "#analysis/step.ts";
import { jsonPatchStep, targetWords } from "#analysis/step.ts";
import { formatYaml } from "#encoding/yaml.ts";
import { someOf } from "#support/words.ts";
import { gitRepoOf, isComplete } from "../../facts/state.ts";
import type { GitRepoFacts } from "../../facts/types.ts";
import type { Troubled } from "./settings.ts";
import { authorStep, fleetTarget, objectWithSettings, settingStep } from "./settings.ts";

const FENCE =
  "The fixed namespace may be a fence that keeps a tenant inside it. In that case, deploy the object from elsewhere";

export function clusterScopeSteps(troubled: Troubled): Step[] {
  const { facts, group, deployment } = troubled;
  const repo = group.bundle && gitRepoOf(facts, group.bundle);
  const keepOwn = (defaultNamespace: string): Step =>
    settingStep(troubled, `${FENCE}. If the namespace is not such a fence`, {
      namespace: null,
      defaultNamespace,
    });
  if (repo?.targetNamespace)
    return [keepOwn(repo.targetNamespace), ...targetNamespaceSteps(repo, group.ref.name)];
  if (!repo && !objectWithSettings(group))
    return [
      {
        note: `${FENCE}. It is set as the GitRepo's targetNamespace, or as namespace in fleet.yaml. This reads the GitRepo, and gives the steps:`,
        kubectl: ["fleetdoctor", "diagnose", ...targetWords(group.ref)],
        needsCluster: true,
      },
    ];
  // A customization can give each cluster its own namespace, and one setting would then move some releases.
  const { namespace } = deployment;
  return namespace &&
    isComplete(facts, group) &&
    group.deployments.every((one) => one.namespace === namespace)
    ? [keepOwn(namespace)]
    : [
        authorStep(
          troubled,
          `${FENCE}. If the namespace is not such a fence, rename each key namespace to defaultNamespace, also in the customizations`,
        ),
      ];
}

function targetNamespaceSteps({ ref, bundleNames, targetNamespace }: GitRepoFacts, bundle: string): Step[] {
  const others = bundleNames?.filter((name) => name !== bundle);
  if (!others)
    return [
      {
        note: "The GitRepo's targetNamespace must go too, which can move its other Bundles. This finds them, and gives the steps:",
        kubectl: ["fleetdoctor", "diagnose", ...targetWords(ref)],
        needsCluster: true,
      },
    ];
  const keepOthers: Step = {
    note: `The GitRepo's other Bundles (${someOf(others, 20)}) would move without its targetNamespace, and Fleet would uninstall them. In the same commit, set this in the fleet.yaml of each:`,
    edit: { bundles: others, yaml: formatYaml({ namespace: targetNamespace }) },
  };
  // A job for the commit before would move the releases.
  const operations = [
    { op: "test", path: "/status/commit", value: "NEW_COMMIT" },
    { op: "remove", path: "/spec/targetNamespace" },
  ];
  return [
    ...(others.length > 0 ? [keepOthers] : []),
    {
      note: "Check that no entry of targetCustomizations names another namespace, because those entries will take effect. Then wait until Fleet has that commit, and give its whole hash:",
      kubectl: ["wait", fleetTarget(ref), "--for=jsonpath={.status.commit}=NEW_COMMIT", "--timeout=10m"],
    },
    jsonPatchStep(
      fleetTarget(ref),
      operations,
      "Only then remove targetNamespace. This fails at any other commit:",
    ),
  ];
}
