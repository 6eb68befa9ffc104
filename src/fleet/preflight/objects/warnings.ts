// The changes to objects that lose data, or that the API server refuses.

import { someOf } from "#support/words.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import { idOfObject } from "../overlaps.ts";
import type { Fault } from "../problems.ts";
import type { ObjectChange } from "../types.ts";
import type { Objects } from "./types.ts";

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

export function warningsAbout(changes: ObjectChange[], before: Objects): Fault[] {
  const frozen = new Set(
    [...before.values()].flatMap(({ identity, manifest }) =>
      manifest.immutable === true ? idOfObject(identity) : [],
    ),
  );
  return changes.flatMap((object): Fault | [] => {
    const { kind, name, namespace, change, paths, isHook } = object;
    const evidence = { object: { kind, name, namespace } };
    const loss = Object.hasOwn(LOSSES, kind) && LOSSES[kind];
    if (loss && change === "delete")
      return {
        code: "object-deleted",
        severity: "warning",
        message: `${describeResource(object)} is deleted, with ${loss}.`,
        evidence,
      };
    const pattern = frozen.has(idOfObject(object))
      ? FROZEN_DATA
      : Object.hasOwn(IMMUTABLE, kind) && IMMUTABLE[kind];
    // Helm deletes a hook before it creates it again.
    const refused = pattern && !isHook ? paths.filter((path) => pattern.test(path)) : [];
    if (refused.length === 0) return [];
    const message = `${someOf(refused)} of ${describeResource(object)} is immutable. The upgrade fails until that object is deleted.`;
    return {
      code: "immutable-field",
      severity: "warning",
      message,
      evidence: { ...evidence, paths: refused },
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
