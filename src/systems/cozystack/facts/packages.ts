import { type ObjectRef, refOf } from "#kube/objects.ts";
import { PACKAGE, type Package } from "../sources/packages.ts";

export type PackageFacts = {
  object: ObjectRef;
  labels?: Record<string, string>;
  variant: string;
  /** Absent while the Package is Ready. `waitsFor` names the Packages that it needs, and that are not Ready. */
  trouble?: { reason?: string; since?: string; waitsFor: string[] };
};

export function packageFacts({ metadata, spec, status }: Package): PackageFacts {
  const ready = status.conditions?.find(({ type }) => type === "Ready");
  const dependencies = Object.entries(status.dependencies ?? {});
  const trouble = {
    reason: ready?.reason?.match(/^[A-Za-z]{1,64}$/)?.[0],
    since: ready?.lastTransitionTime ?? metadata.creationTimestamp,
    waitsFor: dependencies.flatMap(([name, dependency]) => (dependency?.ready ? [] : name)),
  };
  return {
    object: refOf(PACKAGE.kind, metadata),
    labels: metadata.labels,
    variant: spec.variant || "default",
    trouble: ready?.status === "True" ? undefined : trouble,
  };
}
