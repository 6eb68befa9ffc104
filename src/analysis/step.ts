import type { Name, ObjectRef } from "#kube/objects.ts";

/** What to do next. A command is given as its words, which the report quotes for the shell. */
export type Step = {
  /** It names no cluster, so that findings which differ only in that fold into one entry. */
  note?: string;
  kubectl?: string[];
  helm?: string[];
  /** The kubeconfig context of the downstream cluster that the command is for. Without one, it is for this cluster. */
  context?: string;
  /** What to merge into a file in Git. The note says how. */
  edit?: { file: string; yaml: string };
  /** It is of no use on the files that this run has read. */
  needsCluster?: boolean;
  /** Its finding is shown only because it holds up an object in scope. */
  isOutsideScope?: boolean;
};

/** A target as our own commands and kubectl take it: `["bundle/web", "-n", "fleet-default"]`. */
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

export function patchStep(target: string[], patch: object, note: string): Step {
  return { note, kubectl: ["patch", ...target, "--type=merge", "-p", JSON.stringify(patch)] };
}

/** In a suggested command, the report replaces it with the routes of this run, if it has any. */
export const DOWNSTREAM_FLAG = "--downstream";
export const SHOW_MESSAGES = "--show-messages";

export function showMessagesStep(object: ObjectRef): Step {
  const kubectl = ["fleetdoctor", "diagnose", ...targetWords(object), SHOW_MESSAGES];
  return { note: "For the controller's own message, which may quote values:", kubectl };
}

/** The log of a Pod's container, or of a workload's. */
export function logStep(target: string[], note: string): Step {
  return { note, kubectl: ["logs", ...target, "--tail=50"] };
}

/** Takes one finalizer off, and fails if the list has changed since it was read. */
export function removeFinalizerStep(
  target: string[],
  finalizers: string[],
  name: string,
  note: string,
): Step {
  const path = `/metadata/finalizers/${finalizers.indexOf(name)}`;
  const operations = [
    { op: "test", path, value: name },
    { op: "remove", path },
  ];
  return { note, kubectl: ["patch", ...target, "--type=json", "-p", JSON.stringify(operations)] };
}

/** A rollback with server-side apply would hand every field to the manager `helm`, and the next upgrade would fail. */
export function rollBackStep({ namespace = "", name }: Name, revision: number, note: string): Step {
  return {
    note: `${note} (Helm 3 has no --server-side, and needs none):`,
    helm: ["rollback", name, `${revision}`, "--server-side=false", "-n", namespace],
  };
}
