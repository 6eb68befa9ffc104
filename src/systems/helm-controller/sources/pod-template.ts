import type { V1Container, V1PodTemplateSpec } from "@kubernetes/client-node";
import { sha256 } from "#encoding/digest.ts";
import { encodeValue } from "#encoding/go-json.ts";
import { isMap, type JsonMap } from "#encoding/json.ts";
import { isAbridgementOf } from "../../stringdata/applied.ts";
import { CHART_LABEL } from "../api/objects.ts";

const ENV_ADDED_AFTER_HASHING: string[] = ["EXPECTED_RELEASE_REVISION", "CONFIG_HASH"];

/** Enough to tell two settings apart, and too little to confirm a guess at a password in `--set`. */
const FINGERPRINT_DIGITS = 4;

/** The template without what the controller, the Job controller and the server added after hashing. */
function asHashed({ metadata, spec }: V1PodTemplateSpec): { metadata: JsonMap; spec: JsonMap } {
  const { dnsPolicy, schedulerName, terminationGracePeriodSeconds, serviceAccount, ...own } = spec ?? {};
  return {
    metadata: { labels: { [CHART_LABEL]: metadata?.labels?.[CHART_LABEL] } },
    spec: { ...own, containers: spec?.containers?.map(containerAsHashed) },
  };
}

function containerAsHashed(container: V1Container): V1Container {
  const { terminationMessagePath, terminationMessagePolicy, env, ...own } = container;
  return { ...own, env: env?.filter(({ name }) => !ENV_ADDED_AFTER_HASHING.includes(name)) };
}

export type HashedTemplate = {
  /** The texts that eras F and G may have hashed, the likeliest first. */
  texts: string[];
  /** False if the live template is not the one that the controller sent, as after an admission webhook. */
  isAsSent: boolean;
};

/** The template holds the controller's own settings, so it is rebuilt from the Job and not from the chart. */
export function hashedTemplate(live: V1PodTemplateSpec, applied?: V1PodTemplateSpec): HashedTemplate {
  const template = asHashed(live);
  // Kubernetes' Go types wrote this null until 1.34.
  const withNull = { ...template, metadata: { ...template.metadata, creationTimestamp: null } };
  const forms = applied?.metadata?.creationTimestamp === null ? [withNull, template] : [template, withNull];
  return {
    texts: forms.map((form) => `${encodeValue(form)}\n`),
    isAsSent: applied !== undefined && isAbridgementOf(asHashed(applied), template),
  };
}

/** A short digest of each setting, by a name such as `image` or `env.HTTP_PROXY`. */
export function fingerprintsOf(live: V1PodTemplateSpec): Record<string, string> {
  const { containers, ...pod } = asHashed(live).spec;
  const { env = [], ...container } = (containers as V1Container[] | undefined)?.[0] ?? {};
  const settings: [string, unknown][] = [
    ...Object.entries(pod).map(([name, value]): [string, unknown] => [`pod.${name}`, value]),
    ...Object.entries(container),
    ...env.map((variable): [string, unknown] => [`env.${variable.name}`, variable]),
  ];
  return Object.fromEntries(
    settings.map(([name, value]) => [name, sha256(encodeValue(value)).slice(0, FINGERPRINT_DIGITS)]),
  );
}

/** The pod template of a Job that wrangler recorded as applied, unless the record is no Job. */
export function templateOf(applied: JsonMap | undefined): V1PodTemplateSpec | undefined {
  const template = isMap(applied?.spec) ? applied.spec.template : undefined;
  const isSound = isMap(template) && isMap(template.spec) && Array.isArray(template.spec.containers);
  return isSound ? template : undefined;
}
