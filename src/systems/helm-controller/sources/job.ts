import type { V1JobSpec, V1PodTemplateSpec } from "@kubernetes/client-node";
import { slimMetadata } from "#kube/metadata.ts";
import type { Condition, KubeObject } from "#kube/objects.ts";
import { APPLIED_ANNOTATION, decodeApplied } from "../../stringdata/applied.ts";
import { CONFIG_HASH, OBJECT_SET } from "../api/objects.ts";
import { fingerprintsOf, type HashedTemplate, hashedTemplate, templateOf } from "./pod-template.ts";

type ApiJob = KubeObject & {
  spec?: V1JobSpec;
  status?: { conditions?: Condition[]; active?: number; terminating?: number };
};

/** `leaving`: the controller has begun to replace it. */
export type JobState = "running" | "complete" | "failed" | "leaving";

export type Job = KubeObject & {
  hash?: string;
  state: JobState;
  /** One of the Job controller's fixed words, such as BackoffLimitExceeded. */
  failureReason?: string;
  backoffLimit?: number;
  isSuspended?: boolean;
  env: Record<string, string | undefined>;
  valuesVolume?: "configMap" | "secret" | "projected";
  /** What a projected volume mounts, by Secret and key. */
  projections: { secret?: string; key: string; path: string }[];
  /** Only where the hash covers the template. */
  template?: HashedTemplate;
  fingerprints: Record<string, string>;
};

export function slimJob(job: ApiJob): Job {
  const template: V1PodTemplateSpec = job.spec?.template ?? {};
  const env = Object.fromEntries(
    template.spec?.containers?.[0]?.env?.map(({ name, value }) => [name, value]) ?? [],
  );
  const volume = template.spec?.volumes?.find(({ name }) => name === "values");
  const applied = job.metadata.annotations?.[APPLIED_ANNOTATION];
  return {
    metadata: slimMetadata(job, (key) => key.startsWith(OBJECT_SET) && key !== APPLIED_ANNOTATION),
    hash: template.metadata?.annotations?.[CONFIG_HASH],
    state: stateOf(job),
    failureReason: conditionOf(job, "Failed")?.reason,
    backoffLimit: job.spec?.backoffLimit,
    isSuspended: job.spec?.suspend === true || undefined,
    env,
    valuesVolume: (["configMap", "secret", "projected"] as const).find((type) => volume?.[type]),
    projections: (volume?.projected?.sources ?? []).flatMap(
      ({ secret }) =>
        secret?.items?.map(({ key = "", path = "" }) => ({ secret: secret.name, key, path })) ?? [],
    ),
    template: env.CONFIG_HASH ? hashedTemplate(template, templateOf(decodeApplied(applied))) : undefined,
    fingerprints: fingerprintsOf(template),
  };
}

function stateOf(job: ApiJob): JobState {
  // From era F the controller suspends the old Job, and deletes it only once its Pods have ended.
  const isDraining = job.spec?.suspend && (job.status?.active || job.status?.terminating);
  if (job.metadata.deletionTimestamp || isDraining) return "leaving";
  if (conditionOf(job, "Failed")) return "failed";
  return conditionOf(job, "Complete") ? "complete" : "running";
}

function conditionOf({ status }: ApiJob, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type && condition.status === "True");
}
