import type { Name, ObjectRef } from "#kube/objects.ts";
import { type StepTarget, wordsOfTarget } from "./step-target.ts";

type ReadingVerb = "get" | "describe" | "logs" | "events" | "wait" | "fleetdoctor";
export type WritingVerb =
  "create" | "patch" | "edit" | "delete" | "label" | "annotate" | "scale" | "rollout restart";

/** A command that writes must have a `StepTarget`. Our own commands need none: they read before they write. */
export type Kubectl = [ReadingVerb, ...(string | StepTarget)[]] | [WritingVerb, StepTarget, ...string[]];

/** A step says what to do next. A command is given as its words, which the report quotes for the shell. */
export type Step = {
  /** It names no cluster, so that findings which differ only in that fold into one entry. */
  note?: string;
  kubectl?: Kubectl;
  helm?: string[];
  /** This says where Helm keeps the release's records, if that is not in Secrets. */
  helmDriver?: "configmap";
  git?: string[];
  /** The kubeconfig context of the downstream cluster that the command is for. Without one, it is for this cluster. */
  context?: string;
  /** The operator merges this into the fleet.yaml of each of these Bundles. `file` is absent unless it is one known file. */
  edit?: { file?: string; bundles: string[]; yaml: string };
  /** It deletes something that may hold data, and so comes after every other cure. */
  canLoseData?: boolean;
  /** It is of no use on the files that this run has read. */
  needsCluster?: boolean;
  /** Its finding is shown only because it holds up an object in scope. */
  isOutsideScope?: boolean;
};

export function kubectlWords([verb, ...rest]: Kubectl): string[] {
  const words = rest.flatMap((word) => (typeof word === "string" ? word : wordsOfTarget(word, verb)));
  return [...verb.split(" "), ...words];
}

/** An object as our own commands take it: `["bundle/web", "-n", "fleet-default"]`. */
export function targetWords(
  { kind, namespace, name }: ObjectRef,
  type: string = kind.toLowerCase(),
): string[] {
  return [`${type}/${name}`, ...(namespace ? ["-n", namespace] : [])];
}

export function healStep(target: string[], allow: string[] = [], note?: string): Step {
  return {
    note,
    kubectl: ["fleetdoctor", "heal", ...target, ...(allow.length > 0 ? ["--allow", allow.join(",")] : [])],
  };
}

export function patchStep(target: StepTarget, patch: object, note?: string): Step {
  return { note, kubectl: ["patch", target, "--type=merge", "-p", JSON.stringify(patch)] };
}

export function jsonPatchStep(target: StepTarget, operations: object[], note?: string): Step {
  return { note, kubectl: ["patch", target, "--type=json", "-p", JSON.stringify(operations)] };
}

/** In a suggested command, the report replaces it with the routes of this run, if it has any. */
export const DOWNSTREAM_FLAG = "--downstream";
export const SHOW_MESSAGES = "--show-messages";

export function showMessagesStep(object: ObjectRef): Step {
  const kubectl: Kubectl = ["fleetdoctor", "diagnose", ...targetWords(object), SHOW_MESSAGES];
  return { note: "To see the controller's own message, which may quote values:", kubectl };
}

/** Takes one finalizer off, and fails if the list has changed since it was read. */
export function removeFinalizerStep(
  target: StepTarget,
  finalizers: string[],
  name: string,
  note: string,
): Step {
  const path = `/metadata/finalizers/${finalizers.indexOf(name)}`;
  const operations = [
    { op: "test", path, value: name },
    { op: "remove", path },
  ];
  return jsonPatchStep(target, operations, note);
}

/**
 * Where the revision was not read, the operator fills it in from `helm history`. A rollback with server-side apply
 * would hand every field to the manager `helm`, and the next upgrade would fail.
 */
export function rollBackStep(
  { namespace, name }: Required<Name>,
  revision: number | undefined,
  note: string,
): Step {
  return {
    note: `${note} (with Helm 3, leave out --server-side):`,
    helm: ["rollback", name, `${revision ?? "REVISION"}`, "--server-side=false", "-n", namespace],
  };
}
