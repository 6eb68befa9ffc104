// The changes to objects that lose data, or that the API server refuses.

import { type Difference, differences } from "#encoding/diff.ts";
import { someOf } from "#support/words.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import type { Options } from "#systems/fleet/api/shapes.ts";
import { cannotTell, type Fault } from "../problems.ts";
import type { ObjectChange } from "../types.ts";
import { isBuiltIn } from "./capabilities.ts";
import { keyOfObject, type Sides } from "./compare.ts";
import { LOOKUP, type Template } from "./doubts.ts";
import { isListed } from "./running.ts";
import type { Objects, Running } from "./types.ts";

const LOSSES: Record<string, string> = {
  PersistentVolumeClaim: "its data",
  Namespace: "everything in it",
  CustomResourceDefinition: "every object of that kind",
};

const SELECTOR = /^spec\.selector\b/;
/** From the validation of each kind in kubernetes/kubernetes. */
const IMMUTABLE: Record<string, RegExp> = {
  Deployment: SELECTOR,
  DaemonSet: SELECTOR,
  ReplicaSet: SELECTOR,
  StatefulSet: /^spec\.(selector|serviceName|volumeClaimTemplates|podManagementPolicy)\b/,
  Job: /^spec\.(selector|template|completionMode|podFailurePolicy)\b/,
  Service: /^spec\.clusterIP\b/,
  PersistentVolumeClaim: /^spec\.(accessModes|storageClassName|volumeName|volumeMode|selector|dataSource)\b/,
  Secret: /^type$/,
  RoleBinding: /^roleRef\b/,
  ClusterRoleBinding: /^roleRef\b/,
  StorageClass: /^(provisioner|parameters|reclaimPolicy|volumeBindingMode)\b/,
  PriorityClass: /^(value|preemptionPolicy)$/,
  CustomResourceDefinition: /^spec\.scope$/,
};
const FROZEN_DATA = /^(data|binaryData|stringData|immutable|type)\b/;

export function warningsAboutDeleted(changes: ObjectChange[]): Fault[] {
  return changes
    .filter(({ kind, change }) => change === "delete" && Object.hasOwn(LOSSES, kind))
    .map(({ kind, name, namespace }) => ({
      code: "object-deleted",
      severity: "warning",
      message: `${describeResource({ kind, name, namespace })} is deleted, with ${LOSSES[kind]}.`,
      evidence: { object: { kind, name, namespace } },
    }));
}

/** The agent has installed these, and neither commit renders them here. */
export function warningsAboutHidden(hidden: Objects): Fault[] {
  const names = [...hidden.values()].map(({ identity }) => describeResource(identity));
  return names.length > 0
    ? [
        cannotTell(
          `whether it deletes ${someOf(names, 10)}, which the agent has installed and the chart does not render here`,
        ),
      ]
    : [];
}

export function immutableFields(
  changes: ObjectChange[],
  sides: Sides,
  running: Running | undefined,
  { helm }: Options,
): Fault[] {
  return changes.flatMap((object): Fault | [] => {
    const { kind, name, namespace, apiVersion } = object;
    const [from, to] = [sides.before, sides.after].map(
      (side) => side.get(keyOfObject(object, apiVersion))?.manifest,
    );
    const pattern =
      from?.immutable === true
        ? FROZEN_DATA
        : Object.hasOwn(IMMUTABLE, kind) && isBuiltIn(apiVersion) && IMMUTABLE[kind];
    // Helm deletes a hook before it creates it again.
    if (!pattern || !from || !to || object.isHook || !isListed(running, object, apiVersion)) return [];
    if (![...object.paths, ...object.randomPaths].some((path) => pattern.test(path))) return [];
    const refused = differences(from, to).filter(({ path }) => pattern.test(path));
    if (refused.length === 0) return [];
    const paths = refused.map(({ path }) => path);
    const isCertain =
      refused.some(isSurelyChanged) && running?.isLastCommit && !helm?.force && !helm?.valuesFrom?.length;
    const outcome = isCertain ? "The upgrade fails" : "If the cluster has it otherwise, the upgrade fails";
    return {
      code: "immutable-field",
      severity: isCertain ? "error" : "warning",
      message: `${someOf(paths)} of ${describeResource(object)} is immutable. ${outcome} until that object is deleted.`,
      evidence: { object: { kind, name, namespace }, paths },
      isGuess: true,
    };
  });
}

/** A field that only one side sets may have been at its default all along. Labels and data have no defaults. */
function isSurelyChanged({ path, from, to }: Difference): boolean {
  const isSet = (value: unknown): boolean => value !== undefined && value !== null && value !== "";
  return (isSet(from) && isSet(to)) || /^(?:data|binaryData)\b|(?:matchLabels|labels)[.[]/.test(path);
}

/** A chart keeps such a value only if it looks for the Secret first. A certificate that is made anew does no harm. */
export function replacedPasswords(changes: ObjectChange[], templates: Template[]): Fault[] {
  const looksUp = templates.some(({ text }) => LOOKUP.test(text));
  const isReplaced = (key: string): boolean =>
    !looksUp ||
    templates.some(
      ({ text }) =>
        text.includes(key) &&
        /\b(?:rand[A-Z]\w+|uuidv4)\b/.test(text) &&
        !LOOKUP.test(text) &&
        !/\binclude\b[^}]{0,200}(?:secret|password)/i.test(text),
    );
  return changes.flatMap(({ kind, name, namespace, change, randomPaths, isHook }): Fault | [] => {
    const keys = randomPaths
      .flatMap((path) => /^(?:data|stringData)(?:\.|\[")([^"]+)/.exec(path)?.[1] ?? [])
      .filter((key) => !/\.(?:crt|key|pem)$|^(?:ca|cert|key)$/.test(key) && isReplaced(key));
    if (kind !== "Secret" || change !== "update" || isHook || keys.length === 0) return [];
    return {
      code: "secret-replaced",
      severity: "warning",
      message: `Each upgrade gives ${someOf(keys)} of ${describeResource({ kind, name, namespace })} a new random value, because the chart does not look the old one up. Set it in the values, or name an existing Secret.`,
      evidence: { object: { kind, name, namespace }, keys },
    };
  });
}

/** For a release that stays. The object keeps the labels by which the agent counts it as its own. */
export function warningsAboutKept(changes: ObjectChange[]): Fault[] {
  return changes
    .filter(({ change, kind }) => change === "keep" && kind !== "CustomResourceDefinition")
    .map(({ kind, name, namespace }) => ({
      code: "object-kept",
      severity: "warning",
      message: `${describeResource({ kind, name, namespace })} leaves the release and stays on the cluster. Fleet then reports the deployment as modified, until that object is deleted.`,
      evidence: { object: { kind, name, namespace } },
    }));
}
