// An edit lasts only where the setting is owned: Fleet or Rancher overwrites it anywhere else.

import type { Step } from "#analysis/step.ts";
import { jsonPatchStep, patchStep, targetWords } from "#analysis/step.ts";
import { type StepTarget, targetOf } from "#analysis/step-target.ts";
import type { JsonMap } from "#encoding/json.ts";
import { formatYaml } from "#encoding/yaml.ts";
import { type ObjectRef, resourceOf } from "#kube/objects.ts";
import { LABEL } from "../../api/labels.ts";
import { BUNDLE, HELM_OP, MANAGED_CHART } from "../../api/resources.ts";
import { gitRepoOf } from "../../facts/state.ts";
import type { BundleGroup, DeploymentFacts, FleetFacts } from "../../facts/types.ts";

export type Owner = { facts: FleetFacts; group: BundleGroup };
export type Troubled = Owner & { deployment: DeploymentFacts };

/** Rancher sets neither of these, and so keeps them on the Bundle. */
const NOT_ON_MANAGED_CHART = ["correctDrift", "dependsOn"];

/** For one of Fleet's own objects, or a ManagedChart. */
export function fleetTarget(ref: ObjectRef): StepTarget {
  const { apiVersion } = ref.kind === MANAGED_CHART.kind ? MANAGED_CHART : BUNDLE;
  return targetOf(resourceOf(apiVersion, ref.kind), ref);
}

/** Undefined where the settings are in Git. */
export function objectWithSettings({ ref, bundle, deployments }: BundleGroup): ObjectRef | undefined {
  if (bundle?.isHelmOp) return { ...ref, kind: HELM_OP.kind };
  if (bundle?.managedChart) return { ...ref, kind: MANAGED_CHART.kind, name: bundle.managedChart };
  const labels = (bundle ?? deployments[0])?.labels;
  if (labels?.[LABEL.helmOp]) return { ...ref, kind: HELM_OP.kind };
  return labels?.[LABEL.repo] ? undefined : ref;
}

/** Undefined where the Bundle's folder is not known. */
function fleetYamlOf({ facts, group: { ref, bundle } }: Owner): string | undefined {
  const files =
    (bundle && gitRepoOf(facts, bundle)?.fleetYamls)?.filter((one) => one.bundle === ref.name) ?? [];
  const file = files.length === 1 ? files[0]?.file : undefined;
  return bundle?.hasFleetYml ? file?.replace(/fleet\.yaml$/, "fleet.yml") : file;
}

/** `setting` is as in a fleet.yaml, and a list in it replaces the one that is there. `goal` starts the note. */
export function settingStep(owner: Owner, goal: string, setting: JsonMap): Step {
  const ref = holderOf(owner.group, setting);
  if (!ref) return editStep(owner, `${goal}, set this in`, setting);
  // A ManagedChart has Helm's options at the top of its spec.
  const { helm, ...others } = setting;
  const spec = ref.kind === MANAGED_CHART.kind ? { ...others, ...(helm as JsonMap) } : setting;
  return patchStep(fleetTarget(ref), { spec }, `${goal}, change the ${ref.kind}:`);
}

function holderOf(group: BundleGroup, setting: JsonMap): ObjectRef | undefined {
  const object = objectWithSettings(group);
  const isOnBundle =
    object?.kind === MANAGED_CHART.kind && NOT_ON_MANAGED_CHART.some((key) => key in setting);
  return isOnBundle ? group.ref : object;
}

/** Adds to a list, such as `diff.comparePatches`. A merge patch would drop the entries that it `hasOthers`. */
export function addingStep(
  owner: Owner,
  goal: string,
  list: { path: string[]; entries: JsonMap[]; hasOthers: boolean },
): Step {
  const { path, entries, hasOthers } = list;
  const setting = path.reduceRight<unknown>((inner, key) => ({ [key]: inner }), entries) as JsonMap;
  const ref = holderOf(owner.group, setting);
  if (!ref) return editStep(owner, `${goal}, add this to`, setting);
  const step = settingStep(owner, goal, setting);
  const operations = entries.map((value) => ({ op: "add", path: `/spec/${path.join("/")}/-`, value }));
  return hasOthers ? jsonPatchStep(fleetTarget(ref), operations, step.note) : step;
}

function editStep(owner: Owner, lead: string, setting: JsonMap): Step {
  const { name } = owner.group.ref;
  const file = fleetYamlOf(owner);
  return {
    note: `${lead} ${file ?? `the fleet.yaml of Bundle ${name} (Fleet does not record its folder)`}, and commit it:`,
    edit: { file, bundles: [name], yaml: formatYaml(setting) },
  };
}

/** For what only its author can put right. `task` is a sentence without its full stop, such as "Correct the template". */
export function authorStep(owner: Owner, task: string): Step {
  const object = objectWithSettings(owner.group);
  if (object)
    return {
      note: `${task}. The change belongs in the ${object.kind}, or in its chart:`,
      kubectl: ["edit", fleetTarget(object)],
    };
  const file = fleetYamlOf(owner);
  const place = file ? `beside ${file}` : "in a folder that Fleet does not record";
  return waitStep(
    owner,
    `${task}. The Bundle's files are in Git, ${place}. Push the change, and wait for it:`,
  );
}

/** Without `--commit`, a wait would judge the commit that is there now, and end at once. */
export function waitStep({ group }: Owner, note: string): Step {
  const commit = objectWithSettings(group) ? [] : ["--commit", "NEW_COMMIT"];
  return { note, kubectl: ["fleetdoctor", "wait", ...targetWords(group.ref), ...commit] };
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
  return patchStep(fleetTarget(ref), { spec: { paused: false } }, `${goal}, unpause the ${ref.kind}:`);
}
