// The values that Fleet gives each cluster, as `render -o json` prints them.

import type { Scope } from "#analysis/analyzer.ts";
import type { Sensitive } from "#analysis/sensitive.ts";
import { sha256 } from "#encoding/digest.ts";
import { isMap, type JsonMap } from "#encoding/json.ts";
import { idOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import type { Bundle, BundleDeployment } from "#systems/fleet/api/shapes.ts";
import { listersOf, membersOf } from "#systems/fleet/facts/listers.ts";
import { describeFailure } from "#systems/fleet/model/failure.ts";
import type { Staged, Variant } from "#systems/fleet/model/staging.ts";
import { secretDataOf } from "#systems/fleet/model/stored-values.ts";
import { type MemberCluster, targetingOf } from "#systems/fleet/model/targeting.ts";
import { BUNDLES } from "#systems/fleet/sources/management.ts";
import { hasHash, LiveBundle, NOT_REPRODUCED } from "../live-bundle.ts";
import { WHOLE_BUNDLES } from "../preflight/sources.ts";
import { rolloutOf, TARGET_UNKNOWN } from "../preflight/steps.ts";
import { originsOf, type ValueOrigin } from "./origins.ts";
import { selectBundles, selectClusters } from "./select.ts";

export type RenderedCluster = {
  cluster: string;
  /** Of the values, as Fleet stores them. */
  sha256?: string;
  /** Whether its deployment's ID, or only its staged ID, is made of these options and values. */
  deployment?: "same" | "staged" | "differs" | "none";
};

/** For clusters whose values have the same paths and origins, and under `--show-values` the same values. */
export type Result = {
  state: Staged["state"];
  clusters: RenderedCluster[];
  reason?: string;
  customizations: string[];
  values: ValueOrigin[];
  /** What the agent merges over them, on the cluster. */
  valuesFrom: string[];
  /** A template's own error, which can quote values. */
  text?: Sensitive<string>;
};

export type BundleRendering = { name: string; namespace: string; results: Result[] };

type Request = { scope: Scope; incoming?: Bundle[]; showsValues: boolean };
type Outcome = { member: MemberCluster; deployment?: BundleDeployment; staged?: Staged; doubt?: string };

const NO_VALUES = "the Bundle's values Secret was not read, is missing, or does not fit its hash";

export function renderBundles(store: Store, { scope, incoming, showsValues }: Request): BundleRendering[] {
  const members = membersOf(store);
  const bundles = selectBundles(incoming ?? store.list(BUNDLES), scope);
  const wanted = new Set(selectClusters(members, scope));
  return bundles
    .map((bundle) => {
      const [loaded, outcomes] = incoming
        ? [bundle, ofIncoming(store, bundle, members).filter(({ member }) => wanted.has(member))]
        : ofLive(store, bundle, members, wanted);
      const { name, namespace = "" } = bundle.metadata;
      return { name, namespace, results: fold(loaded, outcomes, showsValues) };
    })
    .sort((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
}

function ofLive(
  store: Store,
  bundle: Bundle,
  members: MemberCluster[],
  wanted: Set<MemberCluster>,
): [Bundle, Outcome[]] {
  const live = new LiveBundle(store, bundle, members);
  const isTarget = targetingOf(listersOf(store), bundle);
  const outcomes = [...wanted].flatMap((member): Outcome | [] => {
    const answer = isTarget(member);
    if (!answer) return answer === false ? [] : { member, doubt: TARGET_UNKNOWN };
    const { deployment, staged, isRefuted } = live.reproduce(member);
    if (!staged) return { member, doubt: NO_VALUES };
    return { member, deployment, staged, doubt: isRefuted ? NOT_REPRODUCED : undefined };
  });
  return [live.loaded ?? bundle, outcomes];
}

function ofIncoming(store: Store, bundle: Bundle, members: MemberCluster[]): Outcome[] {
  const current = store.get(WHOLE_BUNDLES, bundle.metadata);
  const live = current && new LiveBundle(store, current, members, secretDataOf(bundle));
  return rolloutOf(store, bundle, live, members)
    .steps.filter(({ action }) => action !== "delete")
    .map(({ member, before, after, doubt }) => ({
      member,
      deployment: before.deployment,
      staged: after,
      doubt: after ? undefined : doubt,
    }));
}

function fold(bundle: Bundle, outcomes: Outcome[], showsValues: boolean): Result[] {
  const results = new Map<string, Result>();
  const known = new Map<Variant | undefined, Map<string | undefined, Result>>();
  for (const outcome of outcomes) {
    const { member, staged, deployment } = outcome;
    const reason = reasonOf(outcome);
    const rendered = !reason && staged?.state === "rendered" ? staged : undefined;
    // Origins take far longer than rendering does, and mostly come out alike for a whole fleet.
    const key = rendered && (showsValues ? rendered.json : outlineOf(rendered.values));
    const { clusters } = known
      .getOrInsert(staged?.variant, new Map())
      .getOrInsertComputed(key ?? reason, () => {
        const result = resultOf(bundle, outcome, showsValues);
        return results.getOrInsert(JSON.stringify(result), result);
      });
    clusters.push({
      cluster: member.id,
      ...(rendered && { sha256: sha256(rendered.json), deployment: compare(rendered, deployment) }),
    });
  }
  return [...results.values()];
}

/** The keys, without the values. */
function outlineOf(values: JsonMap): string {
  return JSON.stringify(values, (_, value) => (isMap(value) ? value : 0));
}

function reasonOf({ staged, doubt }: Outcome): string | undefined {
  if (doubt || !staged || staged.state === "rendered") return doubt;
  return staged.state === "failed" ? describeFailure(staged.failure) : staged.reason;
}

function resultOf(bundle: Bundle, outcome: Outcome, showsValues: boolean): Result {
  const staged = outcome.doubt ? undefined : outcome.staged;
  const { targets = [], options } = outcome.staged?.variant ?? {};
  return {
    state: staged?.state ?? "cannot-tell",
    clusters: [],
    reason: reasonOf(outcome),
    customizations: targets.filter(({ helm }) => helm).map(({ name }) => name ?? ""),
    values:
      staged?.state === "rendered" ? originsOf(bundle, staged, outcome.member.cluster, showsValues) : [],
    valuesFrom: (options?.helm?.valuesFrom ?? []).flatMap(({ configMapKeyRef, secretKeyRef }) => [
      ...(configMapKeyRef ? [`ConfigMap ${configMapKeyRef.name}`] : []),
      ...(secretKeyRef ? [`Secret ${secretKeyRef.name}`] : []),
    ]),
    text: staged?.state === "failed" ? staged.failure.text : undefined,
  };
}

function compare(staged: Staged, deployment: BundleDeployment | undefined): RenderedCluster["deployment"] {
  if (!deployment) return "none";
  if (hasHash(staged, deployment.spec.deploymentID)) return "same";
  return hasHash(staged, deployment.spec.stagedDeploymentID) ? "staged" : "differs";
}
