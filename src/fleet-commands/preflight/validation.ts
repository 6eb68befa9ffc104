// Mistakes in a Bundle itself, on which the API server refuses it or Fleet's controller stops.
import type { LabelSelector } from "#kube/selector.ts";
import type { Bundle, ClusterMatcher, Limit } from "#systems/fleet/api/shapes.ts";

const DNS_NAME = /^[a-z\d]([-a-z\d]*[a-z\d])?(\.[a-z\d]([-a-z\d]*[a-z\d])?)*$/;
const LABEL_VALUE = /^([A-Za-z\d]([\w.-]{0,61}[A-Za-z\d])?)?$/;
const MAX_NAME = 253;
const MAX_RELEASE_NAME = 53;

/** This is etcd's default for `--max-request-bytes`. */
const MAX_STORED_BYTES: number = 1.5 * 1024 ** 2;

/** With `isInOci`, its files go into a registry, and not into etcd. */
export function whyRefused({ metadata, spec }: Bundle, isInOci: boolean): string | undefined {
  if (!isInOci && Buffer.byteLength(JSON.stringify(spec.resources ?? [])) > MAX_STORED_BYTES)
    return "it is too large for etcd, which takes 1.5 MiB. List files that it does not need in a .fleetignore, or split it";
  if (!isDnsName(metadata.name, MAX_NAME)) return "its name is not a valid Kubernetes name";
  const label = Object.entries(metadata.labels ?? {}).find(([key, value]) => !isLabel(key, value));
  if (label) return `its label ${label[0]} is not valid`;
  const names = [spec, ...(spec.targets ?? [])].flatMap(({ helm }) => helm?.releaseName || []);
  const name = names.find((one) => !isDnsName(one, MAX_RELEASE_NAME));
  return (
    name && `the releaseName ${name} is not a lower-case DNS name of at most ${MAX_RELEASE_NAME} characters`
  );
}

/** Fleet looks at the rollout strategy only if some cluster is a target, and at the limits of `filled` partitions. */
export function whyStopped({ spec }: Bundle, hasTargets: boolean, filled: string[]): string | undefined {
  const strategy = (hasTargets && spec.rolloutStrategy) || {};
  const matchers = [
    ...(spec.targets ?? []),
    ...(spec.targetRestrictions ?? []),
    ...(strategy.partitions ?? []),
  ];
  const matcher = matchers.find((one) => !hasValidSelectors(one));
  if (matcher) return `The selector of ${matcher.name || "an unnamed target"} is not valid.`;
  const ofPartitions = (strategy.partitions ?? []).filter(({ name }) => filled.includes(name ?? ""));
  const limits = [strategy, ...ofPartitions].map(({ maxUnavailable }) => maxUnavailable);
  const limit = [...limits, strategy.maxUnavailablePartitions].find((one) => !isValidLimit(one));
  return limit === undefined
    ? undefined
    : `The rollout limit "${limit}" is neither a number nor a percentage.`;
}

function hasValidSelectors({ clusterSelector, clusterGroupSelector }: ClusterMatcher): boolean {
  return isValidSelector(clusterSelector ?? {}) && isValidSelector(clusterGroupSelector ?? {});
}

/** metav1.LabelSelectorAsSelector. */
export function isValidSelector({ matchLabels, matchExpressions }: LabelSelector): boolean {
  return (
    Object.entries(matchLabels ?? {}).every(([key, value]) => isLabel(key, value)) &&
    (matchExpressions ?? []).every(({ key, operator, values }) => {
      const operators = values?.length ? ["In", "NotIn"] : ["Exists", "DoesNotExist"];
      return operators.includes(operator) && ["", ...(values ?? [])].every((value) => isLabel(key, value));
    })
  );
}

function isValidLimit(limit: Limit | undefined): boolean {
  return typeof limit !== "string" || /^\+?0*[1-9]\d*$|^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?%$/i.test(limit);
}

function isDnsName(name: string, maxLength: number): boolean {
  return name.length <= maxLength && DNS_NAME.test(name);
}

function isLabel(key: string = "", value: string): boolean {
  const [name, prefix, ...more] = key.split("/").reverse();
  const hasValidPrefix = more.length === 0 && (prefix === undefined || isDnsName(prefix, MAX_NAME));
  return hasValidPrefix && Boolean(name) && LABEL_VALUE.test(name ?? "") && LABEL_VALUE.test(value);
}
