// An edit lasts only where the setting is owned: Fleet or Rancher overwrites it anywhere else.

import { posix } from "node:path";
import type { Step } from "#analysis/step.ts";
import { patchStep, targetWords } from "#analysis/step.ts";
import type { JsonMap } from "#encoding/json.ts";
import { formatYaml } from "#encoding/yaml.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { groupOf } from "#kube/objects.ts";
import { LABEL } from "../../api/labels.ts";
import { bundlePrefixOf } from "../../api/names.ts";
import { BUNDLE, HELM_OP, MANAGED_CHART } from "../../api/resources.ts";
import { gitRepoOf } from "../../facts/state.ts";
import type { BundleGroup, FleetFacts } from "../../facts/types.ts";
export type Owner = { facts: FleetFacts; group: BundleGroup };

/** Rancher sets neither of these, and so keeps them on the Bundle. */
const NOT_ON_MANAGED_CHART = ["correctDrift", "dependsOn"];

/** With the API group, since Rancher has other kinds named Cluster. */
export function fleetWords(ref: ObjectRef): string[] {
  const { apiVersion } = ref.kind === MANAGED_CHART.kind ? MANAGED_CHART : BUNDLE;
  return targetWords(ref, `${ref.kind.toLowerCase()}.${groupOf(apiVersion)}`);
}

/** Undefined where that is its fleet.yaml. */
function objectWithSettings({ ref, bundle, deployments }: BundleGroup): ObjectRef | undefined {
  if (bundle?.isHelmOp) return { ...ref, kind: HELM_OP.kind };
  if (bundle?.managedChart) return { ...ref, kind: MANAGED_CHART.kind, name: bundle.managedChart };
  return (bundle ?? deployments[0])?.labels?.[LABEL.repo] ? undefined : ref;
}

export function fleetYamlOf({ facts, group: { ref, bundle } }: Owner): string {
  const repo = bundle && gitRepoOf(facts, bundle);
  const path = repo?.paths?.find((one) => bundlePrefixOf(repo.ref.name, one) === ref.name);
  return posix.join(path ?? "", "fleet.yaml");
}

/** `setting` is as in a fleet.yaml, and a list in it replaces the one that is there. `goal` starts the note. */
export function settingStep(owner: Owner, goal: string, setting: JsonMap): Step {
  const object = objectWithSettings(owner.group);
  if (!object) return editStep(owner, `${goal}, set this in`, setting);
  const isManaged = object.kind === MANAGED_CHART.kind;
  const ref = isManaged && NOT_ON_MANAGED_CHART.some((key) => key in setting) ? owner.group.ref : object;
  // A ManagedChart has Helm's options at the top of its spec.
  const { helm, ...others } = setting;
  const spec = isManaged ? { ...others, ...(helm as JsonMap) } : setting;
  return patchStep(fleetWords(ref), { spec }, `${goal}, change the ${ref.kind}:`);
}

/** Adds to a list, such as `diff.comparePatches`. A merge patch would drop the entries that it `hasOthers`. */
export function addingStep(
  owner: Owner,
  goal: string,
  list: { path: string[]; entries: JsonMap[]; hasOthers: boolean },
): Step {
  const { path, entries, hasOthers } = list;
  const setting = path.reduceRight<unknown>((inner, key) => ({ [key]: inner }), entries) as JsonMap;
  if (!objectWithSettings(owner.group)) return editStep(owner, `${goal}, add this to`, setting);
  const step = settingStep(owner, goal, setting);
  const operations = entries.map((value) => ({ op: "add", path: `/spec/${path.join("/")}/-`, value }));
  const target = step.kubectl?.slice(0, -3) ?? [];
  return hasOthers
    ? { ...step, kubectl: [...target, "--type=json", "-p", JSON.stringify(operations)] }
    : step;
}

function editStep(owner: Owner, lead: string, setting: JsonMap): Step {
  const file = fleetYamlOf(owner);
  return { note: `${lead} ${file}, and commit it:`, edit: { file, yaml: formatYaml(setting) } };
}

/** For what only its author can put right. */
export function authorStep(owner: Owner, what: string, lead: string = "Correct"): Step {
  const object = objectWithSettings(owner.group);
  return object
    ? {
        note: `${lead} ${what}, in the ${object.kind} or in its chart:`,
        kubectl: ["edit", ...fleetWords(object)],
      }
    : {
        note: `${lead} ${what} beside ${fleetYamlOf(owner)} in Git. The commit is installed by itself, and this waits for it:`,
        kubectl: ["fleetdoctor", "wait", ...targetWords(owner.group.ref)],
      };
}

/** The object whose `spec.paused` pauses the Bundle. Undefined where its fleet.yaml does. */
export function pauserOf({ facts, group }: Owner): ObjectRef | undefined {
  const repo = group.bundle && gitRepoOf(facts, group.bundle);
  if (repo) return repo.isPaused ? repo.ref : undefined;
  return objectWithSettings(group) ?? group.ref;
}

/** `goal` gets what the pause is set on. */
export function unpauseStep(owner: Owner, goal: string): Step {
  const pauser = pauserOf(owner);
  return pauser ? unpauseObjectStep(pauser, goal) : settingStep(owner, goal, { paused: false });
}

export function unpauseObjectStep(ref: ObjectRef, goal: string): Step {
  return patchStep(fleetWords(ref), { spec: { paused: false } }, `${goal}, unpause the ${ref.kind}:`);
}
