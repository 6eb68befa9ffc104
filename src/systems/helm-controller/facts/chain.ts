import type { Name } from "#kube/objects.ts";
import type { Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import { ownedName, UNMANAGED_ANNOTATION } from "../api/objects.ts";
import { type Chart, CONFIG_MAPS, CONFIGS, type DataObject, JOBS, SECRETS } from "../sources/index.ts";
import type { Job } from "../sources/job.ts";

/** Only a `managed` chart is checked. The controller deletes an unmanaged chart's Job and values. */
export type Management = "managed" | "unmanaged" | "uninstalling";

/** A HelmChart and the objects around it, as the store has them. */
export type Chain = {
  chart: Chart;
  management: Management;
  config?: Chart;
  jobName: Name;
  job?: Job;
  /** The Job, or between two Jobs the one last seen. */
  lastJob?: Job;
  valuesSource: Source<DataObject>;
  valuesName: Name;
  values?: DataObject;
  /** The Secrets of `valuesSecrets` that count in the hash, in its order, with repeats. */
  hashedSecrets: { name: Name; secret?: DataObject }[];
};

export function chainOf(store: Store, chart: Chart): Chain {
  const management = managementOf(chart);
  const config = store.get(CONFIGS, chart.metadata);
  const jobName = ownedName(chart.metadata, management === "uninstalling" ? "helm-delete" : "helm-install");
  const job = store.get(JOBS, jobName);
  const lastJob = job ?? store.history(JOBS, jobName).at(-1);
  const valuesSource = lastJob?.valuesVolume === "configMap" ? CONFIG_MAPS : SECRETS;
  const valuesName = ownedName(chart.metadata, "chart-values");
  const hashedSecrets = valuesSecretsOf(chart, config)
    .filter(({ name, ignoreUpdates }) => !ignoreUpdates && name !== valuesName.name)
    .map(({ name }) => ({ namespace: valuesName.namespace, name }))
    .map((name) => ({ name, secret: store.get(SECRETS, name) }));
  const values = store.get(valuesSource, valuesName);
  return {
    chart,
    management,
    config,
    jobName,
    job,
    lastJob,
    valuesSource,
    valuesName,
    values,
    hashedSecrets,
  };
}

/** Every Secret of the user's that the Job is given, each once. */
export function usedSecretsOf({ chart, config, valuesName }: Chain): Name[] {
  const references = [
    ...valuesSecretsOf(chart, config),
    chart.spec.authSecret,
    chart.spec.dockerRegistrySecret,
  ];
  const names = new Set(references.flatMap((reference) => reference?.name || []));
  names.delete(valuesName.name);
  return Array.from(names, (name) => ({ namespace: valuesName.namespace, name }));
}

function valuesSecretsOf(chart: Chart, config?: Chart): { name: string; ignoreUpdates?: boolean }[] {
  const listed = [...(chart.spec.valuesSecrets ?? []), ...(config?.spec.valuesSecrets ?? [])];
  return listed.flatMap(({ name, ignoreUpdates }) => (name ? [{ name, ignoreUpdates }] : []));
}

function managementOf({ metadata, spec }: Chart): Management {
  const namesNoChart = !spec.chart && !spec.chartContent;
  if (namesNoChart || metadata.annotations?.[UNMANAGED_ANNOTATION] !== undefined) return "unmanaged";
  return metadata.deletionTimestamp ? "uninstalling" : "managed";
}

export function isInexact({ chart, config, job, values }: Chain): boolean {
  return [chart, config, job, values].some((object) => object?.metadata.isInexact);
}
