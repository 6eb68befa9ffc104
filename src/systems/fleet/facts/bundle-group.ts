// The facts of one Bundle and its BundleDeployments.

import { explain, type MaskContextOf } from "#analysis/errors/explain.ts";
import type { MaskContext } from "#analysis/errors/mask.ts";
import { lastWrite, latest } from "#kube/metadata.ts";
import { idOf, type Name, refOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { type BundleError, bundleErrorOf, isObserved, unmetCondition } from "../api/conditions.ts";
import { contentNameOf } from "../api/names.ts";
import { BUNDLE, MANAGED_CHART } from "../api/resources.ts";
import type { Bundle, BundleDeployment, BundleSummary } from "../api/shapes.ts";
import { changingFunctionsIn, mayLoop } from "../model/changing-values.ts";
import { rolloutLimits } from "../model/partitions.ts";
import { loadValues } from "../model/stored-values.ts";
import { describeTargets, shadowedCustomizations, targetingOf } from "../model/targeting.ts";
import {
  BUNDLE_DEPLOYMENTS,
  BUNDLES,
  CLUSTERS,
  OPTIONS_SECRETS,
  VALUES_SECRETS,
} from "../sources/management.ts";
import { resourceListsOf } from "../sources/status.ts";
import { wasFullyRead } from "./completeness.ts";
import type { DeriveContext } from "./context.ts";
import { deploymentFacts, laterStatusWrite } from "./deployment.ts";
import { leaseFacts } from "./install.ts";
import { listersOf } from "./listers.ts";
import { contextOfBundle } from "./mask-context.ts";
import { objectFacts, presenceOf } from "./object-facts.ts";
import { templateFailuresOf } from "./template-failures.ts";
import type { BundleFacts, BundleGroup, SummaryFacts } from "./types.ts";
import { Assessor, type Pair } from "./values/assessor.ts";
import { assessBundleValues } from "./values/bundle-values.ts";
import { CandidatePool } from "./values/candidates.ts";

export function deriveGroup(context: DeriveContext, name: Name): BundleGroup {
  const { store, provider, isKnownRelease } = context;
  const key = idOf(name);
  const bundle = store.get(BUNDLES, name);
  const deployments = store.group(BUNDLE_DEPLOYMENTS, key);
  const error = bundleErrorOf(bundle?.status.conditions);
  const pairs = deployments.map((deployment) => pairOf(context, deployment, error));
  const pool = new CandidatePool(store, provider, bundle, deployments);
  const assessor = new Assessor({ store, bundle, pairs, pool, isKnownRelease });
  const isTarget = bundle && targetingOf(listersOf(store), bundle);
  const group: BundleGroup = {
    key,
    ref: refOf(BUNDLE.kind, name),
    state: name.namespace ? presenceOf(store, BUNDLES, name) : "unread",
    bundle: bundle && bundleFacts(context, bundle, pool, deployments),
    deployments: pairs.map((pair) => deploymentFacts(context, isTarget, pair, assessor.assess(pair))),
  };

  return { ...group, isComplete: wasFullyRead(context, group, isTarget) };
}

function pairOf({ store, secrets }: DeriveContext, deployment: BundleDeployment, error?: BundleError): Pair {
  const { metadata, spec } = deployment;
  const secret = store.get(OPTIONS_SECRETS, metadata);
  if (secret) return { deployment, secret };
  const fleetSaysSo =
    spec.waitingForValues || (error?.cause === "secret-missing" && error.subject === idOf(metadata));
  const isAbsent =
    store.isAbsent(OPTIONS_SECRETS, metadata) && (secrets.wouldHoldOptions(metadata) || fleetSaysSo);
  return { deployment, secret: isAbsent ? "absent" : "unread" };
}

/** The clusters that a Bundle targets, and on which it has no deployment. */
function targetsWithoutDeployment(
  { store, members }: DeriveContext,
  bundle: Bundle,
  deployments: BundleDeployment[],
): Pick<BundleFacts, "newTargets" | "undeployed"> {
  const { metadata, status } = bundle;
  const deployed = new Set(deployments.map((deployment) => deployment.metadata.namespace));
  const others = [...members.values()].filter(({ cluster }) => !deployed.has(cluster.status.namespace));
  const byTargeting = Map.groupBy(others, targetingOf(listersOf(store), bundle));
  const targets = byTargeting.get(true) ?? [];
  // After a whole pass, a cluster that is left without a deployment is no target, whatever we could not read.
  const hasPassed = isObserved(bundle) && !bundleErrorOf(status.conditions) && !status.summary?.pending;
  const undeployed = [...targets, ...((!hasPassed && byTargeting.get(undefined)) || [])].filter(
    ({ cluster }) => {
      const { namespace } = cluster.status;
      const isAbsent = !namespace || store.isAbsent(BUNDLE_DEPLOYMENTS, { namespace, name: metadata.name });
      return isAbsent && !cluster.metadata.deletionTimestamp;
    },
  );
  return {
    newTargets: isObserved(bundle) ? undefined : targets.map(({ id }) => id),
    undeployed:
      undeployed.length > 0 && !metadata.deletionTimestamp ? undeployed.map(({ id }) => id) : undefined,
  };
}

function bundleFacts(
  context: DeriveContext,
  bundle: Bundle,
  pool: CandidatePool,
  deployments: BundleDeployment[],
): BundleFacts {
  const { store, provider, members, systemNamespace, secrets } = context;
  const { metadata, spec, status } = bundle;
  let known: MaskContext | undefined;
  const maskContext = (): MaskContext => {
    known ??= contextOfBundle(store, bundle, deployments);
    return known;
  };
  const error = bundleErrorOf(status.conditions, maskContext);
  const values = assessBundleValues(store, bundle, pool, provider);
  const isLeftOut =
    values.secret.state === "absent" &&
    !secrets.wouldHoldValues(metadata) &&
    !isAloneAndUnanswered(store, bundle);
  const hasWorkLeft = status.partitions
    ?.slice(1)
    .some(({ summary }) => summary?.waitApplied || summary?.outOfSync || summary?.pending);
  return {
    ...objectFacts(BUNDLE.kind, bundle),
    isObserved: isObserved(bundle),
    generation: metadata.generation,
    ...targetsWithoutDeployment(context, bundle, deployments),
    changingFunctions: deployments.some((one) => mayLoop(one, bundle))
      ? changingFunctionsIn(loadValues(bundle, store.get(VALUES_SECRETS, metadata)?.data) ?? bundle)
      : undefined,
    isPaused: spec.paused,
    isHelmOp: Boolean(spec.helmOpOptions),
    managedChart: metadata.ownerReferences?.find(({ kind }) => kind === MANAGED_CHART.kind)?.name,
    hasFleetYml: bundle.fileNames?.includes("fleet.yml") || undefined,
    files: bundle.files,
    forceSyncGeneration: spec.forceSyncGeneration,
    content: spec.contentsId
      ? undefined
      : status.resourcesSha256Sum && contentNameOf(status.resourcesSha256Sum),
    error,
    templateFailures: templateFailuresOf(store, bundle, members.values(), error),
    reportedAt: latest(...(status.conditions ?? []).map((condition) => condition.lastUpdateTime)),
    holdsPartitions:
      (status.unavailablePartitions ?? 0) > (status.maxUnavailablePartitions ?? 0) && hasWorkLeft,
    lease: leaseFacts(store, systemNamespace, "controller", bundle),
    unmet: unmetCondition(status.conditions, maskContext),
    shadowed: store.wasListed(CLUSTERS, metadata.namespace)
      ? shadowedCustomizations(listersOf(store), bundle, members.values())
      : undefined,
    summary: status.summary && summaryFacts(status.summary, maskContext),
    // Fleet patches its status, so a summary that has only ever held zeros is absent.
    emptyTargets:
      status.display?.readyClusters === "0/0" || status.summary?.desiredReady === 0
        ? describeTargets(bundle)
        : undefined,
    observedGeneration: status.observedGeneration,
    limits: rolloutLimits(listersOf(store), bundle, members.values()),
    values: isLeftOut ? { ...values, secret: { state: "unread" } } : values,
  };
}

/** Where a dump cannot show that the values Secret is missing, a write that Fleet has left unanswered does. */
function isAloneAndUnanswered(store: Store, bundle: Bundle): boolean {
  const { metadata } = bundle;
  const answeredAt = metadata.managedFields?.reduce(laterStatusWrite, undefined);
  const isUnanswered =
    !isObserved(bundle) || (answeredAt !== undefined && (lastWrite(metadata)?.time ?? "") > answeredAt);
  return isUnanswered && store.groupKeys(BUNDLE_DEPLOYMENTS).length <= 1;
}

export function summaryFacts(
  { desiredReady = 0, ready = 0, pending = 0, nonReadyResources = [] }: BundleSummary,
  context: MaskContextOf,
): SummaryFacts {
  const nonReady = nonReadyResources.map((entry) => ({
    cluster: entry.name ?? "",
    state: entry.bundleState ?? "",
    error: entry.bundleState === "ErrApplied" ? explain(entry.message, context) : undefined,
    ...resourceListsOf(entry),
  }));
  return { targeted: desiredReady, ready, pending, nonReady };
}
