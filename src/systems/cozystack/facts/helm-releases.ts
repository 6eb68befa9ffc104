import type { Explanation } from "#analysis/errors/explain.ts";
import { explain } from "#analysis/errors/explain.ts";
import { type MaskContext, namesOf } from "#analysis/errors/mask.ts";
import { earliest, lastWrite, latest } from "#kube/metadata.ts";
import type { Name, ObjectRef } from "#kube/objects.ts";
import { idOf, refOf } from "#kube/objects.ts";
import { MINUTE, readDuration } from "#support/duration.ts";
import type { Walk } from "#workloads/types.ts";
import type { HelmRelease } from "../sources/helm-releases.ts";
import { dependenciesOf, HELM_RELEASE } from "../sources/helm-releases.ts";

const DEFAULT_TIMEOUT_MS: number = 5 * MINUTE;

export type HelmReleaseFacts = {
  object: ObjectRef;
  labels?: Record<string, string>;
  isSuspended?: boolean;
  dependsOn: Name[];
  /** Its workloads that are not ready, or the one behind a webhook that it cannot get past. */
  walks?: Walk[];
  /** Absent once Flux calls its present generation Ready. */
  trouble?: Explanation & {
    reason?: string;
    since?: string;
    isStalled?: boolean;
    failures?: number;
    /** Set while an install or upgrade runs that has not failed yet: how long Helm may take for it. */
    timeoutMs?: number;
  };
};

export function helmReleaseFacts(release: HelmRelease): HelmReleaseFacts {
  const { metadata, spec } = release;
  return {
    object: refOf(HELM_RELEASE.kind, metadata),
    labels: metadata.labels,
    isSuspended: spec.suspend,
    dependsOn: dependenciesOf(release),
    trouble: troubleOf(release),
  };
}

function troubleOf({ metadata, spec, status, valueWords }: HelmRelease): HelmReleaseFacts["trouble"] {
  const conditionOf = (wanted: string) => status.conditions?.find(({ type }) => type === wanted);
  const [ready, released] = [conditionOf("Ready"), conditionOf("Released")];
  if (ready?.status === "True" && (status.observedGeneration ?? 0) >= (metadata.generation ?? 0))
    return undefined;
  // While Flux retries, Ready is Unknown, and only Released still has the failure. A new chart or new values clear
  // the count of failures, and Released then speaks of the attempt before.
  const isFirstAttempt = ready?.status === "Unknown" && !status.failures;
  const failed = isFirstAttempt
    ? undefined
    : [ready, released].find((condition) => condition?.status === "False");
  const maskContext = (): MaskContext => ({
    names: [
      namesOf([
        metadata.namespace,
        metadata.name,
        spec.releaseName,
        spec.targetNamespace,
        spec.chartRef?.name,
      ]),
    ],
    values: [new Set(valueWords)],
  });
  const changedAt = lastWrite(metadata)?.time ?? metadata.creationTimestamp;
  return {
    ...explain(failed?.message, maskContext),
    reason: failed?.reason?.match(/^[A-Za-z]{1,64}$/)?.[0],
    // Each retry makes the condition new, so repeated failures count from the last change of the spec. Flux keeps the
    // count after a success, so it says nothing unless the last attempt has failed too.
    since:
      (status.failures ?? 0) > 1 && released?.status === "False"
        ? earliest(failed?.lastTransitionTime, changedAt)
        : (failed?.lastTransitionTime ?? latest(ready?.lastTransitionTime, changedAt)),
    isStalled: conditionOf("Stalled")?.status === "True",
    failures: status.failures,
    timeoutMs: !failed && ready?.status === "Unknown" ? timeoutOf(spec, status) : undefined,
  };
}

function timeoutOf(spec: HelmRelease["spec"], { history }: HelmRelease["status"]): number {
  const action = history?.length ? spec.upgrade : spec.install;
  return readDuration(action?.timeout ?? spec.timeout ?? "") || DEFAULT_TIMEOUT_MS;
}

/** These, and all that they depend on. */
export function withDependencies(all: HelmReleaseFacts[], some: HelmReleaseFacts[]): HelmReleaseFacts[] {
  const byId = new Map(all.map((one) => [idOf(one.object), one]));
  const found = new Set(some);
  for (const { dependsOn, trouble } of found)
    for (const other of trouble ? dependsOn.flatMap((name) => byId.get(idOf(name)) ?? []) : [])
      found.add(other);
  return [...found];
}
