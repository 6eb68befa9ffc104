// Compares the release that runs on a cluster with what its BundleDeployment means.

import { explain, type MaskContextOf } from "#analysis/errors/explain.ts";
import { Sensitive } from "#analysis/sensitive.ts";
import { differingPaths } from "#encoding/diff.ts";
import { isMap, type JsonMap } from "#encoding/json.ts";
import { latest } from "#kube/metadata.ts";
import { describeRef } from "#kube/objects.ts";
import { SECOND } from "#support/duration.ts";
import { LABEL } from "../api/labels.ts";
import { parseRelease } from "../api/names.ts";
import type { BundleDeployment } from "../api/shapes.ts";
import { mergeValues } from "../model/render-values.ts";
import { decodeValues, type EncodedValues } from "../model/values-hash.ts";
import { type DeployedRecord, type Release, releaseStateOf, type ValuesFrom } from "../sources/downstream.ts";
import type { Difference, DifferenceCause, RunningRelease, ValuesFacts } from "./types.ts";

/** A release without values differs at every top-level key, and evidence is for people. */
const MOST_PATHS = 100;

export function runningRelease(
  release: Release | undefined,
  deployment: BundleDeployment,
  values: ValuesFacts,
  context: MaskContextOf,
): RunningRelease | undefined {
  if (!release) return undefined;
  const { failure, route, newest, deployed, record, valuesFrom = [] } = release;
  if (failure) return { state: "unread", failure, route };
  const facts = {
    route,
    newest,
    deployedRevision: deployed?.revision,
    commit: record?.commit || undefined,
    isServerSide: record?.isServerSide,
    attempt: release.attempt === undefined ? undefined : explain(release.attempt, context),
    editors: release.editors,
  };
  const { spec, status } = deployment;
  if (
    !route ||
    release.readFor !== releaseStateOf(deployment) ||
    spec.deploymentID !== status.appliedDeploymentID
  )
    return { state: "unapplied", ...facts };
  if (!newest || newest.status === "uninstalled") return { state: "missing", ...facts };
  if (newest.revision !== deployed?.revision)
    return { state: "unsettled", ...facts, timeoutMs: (spec.options.helm?.timeoutSeconds ?? 0) * SECOND };
  // Helm has dropped the record since it was listed, for a newer one.
  if (!record) return { state: "unapplied", ...facts };
  const sensitive = new Sensitive(record.config);
  const proven = values.sensitive?.open().proven?.values;
  if (proven === undefined) return { state: "unproven", ...facts, sensitive };
  const difference = differenceOf(
    { deployment, record, valuesFrom, revision: newest.revision, isCorrection: release.isCorrection },
    proven,
  );
  if (!difference) return { state: "verified", ...facts, sensitive };
  if (route.isFile && isFleetsOwn(record) && newest.revision > reportedRevision(deployment))
    return { state: "unread", failure: "the file is newer than the revision that Fleet reports", route };
  const version = [record.metadata.resourceVersion, ...valuesFrom.map((source) => source.version)].join(" ");
  return { state: "differs", ...facts, difference, version, sensitive };
}

type Deployed = {
  deployment: BundleDeployment;
  record: DeployedRecord;
  valuesFrom: ValuesFrom[];
  revision: number;
  isCorrection?: boolean;
};
type Compared = { own: JsonMap; ofSources: JsonMap; expected: JsonMap; config: JsonMap };

function differenceOf(deployed: Deployed, proven: EncodedValues): Difference | undefined {
  const { deployment, record, valuesFrom } = deployed;
  // Plain manifests read no values, so those left from an earlier chart do nothing.
  if (record.isWrapper || (valuesFrom.length === 0 && record.config === proven)) return undefined;
  const [own = {}, config = {}] = [decodeValues(proven), decodeValues(record.config)];
  const layers = valuesFrom.map(({ values = {} }) => values);
  const expected = layers.reduce(mergeValues, own);
  const paths = differingPaths(expected, config);
  if (paths.length === 0) return undefined;
  const broken = valuesFrom.find(({ problem }) => problem);
  const copied = valuesFrom.filter(({ isCopied }) => isCopied);
  const cause = causeOf(deployed, { own, ofSources: layers.reduce(mergeValues, {}), expected, config });

  return {
    cause,
    mayConflict: (cause === "changed-outside-fleet" && record.isServerSide) || undefined,
    paths: paths.slice(0, MOST_PATHS),
    pathCount: paths.length,
    meansNone: isEmpty(expected) || undefined,
    sourceProblem: broken && `${describeRef(broken.object)} ${broken.problem}`,
    copiedSource:
      copied.length > 0 ? { since: latest(...copied.map(({ writtenAt }) => writtenAt)) } : undefined,
    installedBy: record.installedBy === deployment.metadata.name ? undefined : record.installedBy,
  };
}

function causeOf(deployed: Deployed, compared: Compared): DifferenceCause {
  const { own, ofSources, expected, config } = compared;
  if (wasChangedOutside(deployed)) return "changed-outside-fleet";
  if (!isEmpty(own) && (isEmpty(config) || Bun.deepEquals(config, ofSources))) return "no-values";
  if (mayComeFromSources(deployed, compared)) return "values-from-changed";
  return isEmpty(expected) ? "values-removed" : "other-values";
}

/**
 * A rollback is Fleet's own drift correction if Fleet reports that revision, and it copies either the agent's
 * install just before it or, after several corrections in a row, a revision of the present commit.
 */
function wasChangedOutside({ deployment, record, revision, isCorrection }: Deployed): boolean {
  if (isFleetsOwn(record)) return false;
  const isOfCommit =
    record.commit !== undefined && record.commit === deployment.metadata.labels?.[LABEL.commit];
  return !record.installedBy || revision > reportedRevision(deployment) || !(isCorrection || isOfCommit);
}

/** The agent installed it, as opposed to copying it from an earlier revision. */
function isFleetsOwn({ installedBy, isRollback }: DeployedRecord): boolean {
  return installedBy !== undefined && !isRollback;
}

/** Sources can add and replace, but cannot take a key away; and one that is older than the release has not changed. */
function mayComeFromSources({ record, valuesFrom }: Deployed, { own, ofSources, config }: Compared): boolean {
  const deployedAt = record.isRollback ? Number.NaN : Date.parse(record.deployedAt ?? "");
  // The API keeps whole seconds.
  const isOlder = ({ writtenAt = "" }: ValuesFrom): boolean => Date.parse(writtenAt) + SECOND <= deployedAt;
  const isExplained =
    differingPaths(withoutKeysOf(own, ofSources), withoutKeysOf(config, ofSources)).length === 0;
  return valuesFrom.length > 0 && (isExplained || (!valuesFrom.every(isOlder) && hasKeysOf(config, own)));
}

function hasKeysOf(values: JsonMap, others: JsonMap): boolean {
  return Object.entries(others).every(([key, other]) => {
    const value = values[key];
    return Object.hasOwn(values, key) && (!isMap(value) || !isMap(other) || hasKeysOf(value, other));
  });
}

/** What is left of `values` where `overlay` sets nothing. */
export function withoutKeysOf(values: JsonMap, overlay: JsonMap): JsonMap {
  const kept = Object.entries(values).flatMap(([key, value]) => {
    if (!Object.hasOwn(overlay, key)) return [[key, value]];
    const over = overlay[key];
    const rest = isMap(value) && isMap(over) ? withoutKeysOf(value, over) : {};
    return isEmpty(rest) ? [] : [[key, rest]];
  });
  return Object.fromEntries(kept);
}

function reportedRevision({ status }: BundleDeployment): number {
  return parseRelease(status.release)?.revision ?? 0;
}

function isEmpty(values: JsonMap): boolean {
  return Object.keys(values).length === 0;
}
