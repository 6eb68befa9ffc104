// What an incoming Bundle means for each cluster.

import type { Store } from "#store/store.ts";
import { splitId } from "#systems/fleet/api/names.ts";
import type { Bundle, BundleDeployment } from "#systems/fleet/api/shapes.ts";
import { listersOf } from "#systems/fleet/facts/listers.ts";
import { EXACT_VERSION } from "#systems/fleet/model/helm-op.ts";
import { type Partition, rolloutLimits } from "#systems/fleet/model/partitions.ts";
import { type Staged, Stager } from "#systems/fleet/model/staging.ts";
import { secretDataOf } from "#systems/fleet/model/stored-values.ts";
import { type MemberCluster, targetingOf } from "#systems/fleet/model/targeting.ts";
import { hasHash, type LiveBundle, NOT_REPRODUCED, type Reproduction } from "../live-bundle.ts";
import { contentOf } from "./compare.ts";

export type Step = {
  member: MemberCluster;
  /** Undefined where it cannot be told. An `update` is a new deploymentID. */
  action?: "create" | "update" | "delete" | "none" | "unreached";
  isPaused?: boolean;
  /** What the cluster has now, and our rendering of it. */
  before: Reproduction;
  /** Absent for a cluster that is no target. */
  after?: Staged;
  /** Why its rendering, or its action, cannot be told. */
  doubt?: string;
};

export type Rollout = { steps: Step[]; partitions: Partition[] };

export const TARGET_UNKNOWN = "whether it is a target depends on something that was not read";

const NOTHING: Reproduction = { isRefuted: false };

/** As if no error stopped Fleet. Clusters that neither have the Bundle nor get it have no step. */
export function rolloutOf(
  store: Store,
  bundle: Bundle,
  live: LiveBundle | undefined,
  members: MemberCluster[],
): Rollout {
  const isTarget = targetingOf(listersOf(store), bundle);
  const stager = new Stager(listersOf(store), bundle, live?.imposed);
  const limits = rolloutLimits(listersOf(store), bundle, members);
  const partitioned = new Set(limits?.partitions.flatMap(({ clusters }) => clusters));
  const content = contentOf(bundle);
  const doubt = whyUnknown(bundle);
  const stage = (member: MemberCluster): Staged => {
    const staged = stager.stage(member);
    return doubt ? { variant: staged.variant, state: "cannot-tell", reason: doubt } : staged;
  };
  const steps = members.flatMap((member): Step | [] => {
    const wanted = isTarget(member);
    if (!wanted)
      return ofNonTarget(
        { member, before: live?.deploymentOn(member) ? live.reproduce(member) : NOTHING },
        wanted,
      );
    const isPaused = Boolean(bundle.spec.paused || member.cluster.spec.paused);
    const step = trusted({ member, isPaused, before: live?.reproduce(member) ?? NOTHING }, stage(member));
    const isReached = member.cluster.status.namespace && (!limits || partitioned.has(member.id));
    if (isReached) return withAction(step, content);
    return limits?.isUncertain
      ? { ...step, doubt: "its partition depends on something that was not read" }
      : { ...step, action: "unreached" };
  });
  return { steps, partitions: limits?.partitions ?? [] };
}

function whyUnknown(bundle: Bundle): string | undefined {
  const { valuesHash, helmOpOptions, helm } = bundle.spec;
  if (valuesHash && Object.keys(secretDataOf(bundle)).length === 0)
    return "the Secret with the Bundle's values was not read";
  const isRange = helmOpOptions && helm?.repo && !EXACT_VERSION.test(String(helm.version));
  return isRange ? "only the chart's repository knows which version the HelmOp's range gives" : undefined;
}

function ofNonTarget(step: Step, isTarget: false | undefined): Step | [] {
  if (isTarget === undefined) return { ...step, doubt: TARGET_UNKNOWN };
  const { deployment } = step.before;
  // Fleet keeps a deployment that is outside its schedule.
  return deployment && !deployment.spec.offSchedule ? { ...step, action: "delete" } : [];
}

/** If we render the live Bundle wrongly, our rendering of the new one counts only where Fleet has staged it. */
function trusted(step: Step, staged: Staged): Step {
  const { isRefuted, deployment } = step.before;
  const after: Staged =
    isRefuted && !hasHash(staged, deployment?.spec.stagedDeploymentID)
      ? { variant: staged.variant, state: "cannot-tell", reason: NOT_REPRODUCED }
      : staged;
  return { ...step, after, doubt: after.state === "cannot-tell" ? after.reason : undefined };
}

function withAction(step: Step, content: string): Step {
  const { deployment } = step.before;
  if (!deployment) return { ...step, action: "create" };
  const answers = idsAtRest(deployment, step).map((id) => keepsId(step, content, id));
  if (answers.includes(true)) return { ...step, action: "none" };
  if (!answers.includes(undefined)) return { ...step, action: "update" };
  return {
    ...step,
    doubt: step.doubt ?? "whether its ID changes depends on Fleet's release, which is not known",
  };
}

/** Under a pause, a change that is staged already is not this commit's. */
function idsAtRest({ spec }: BundleDeployment, { isPaused }: Step): (string | undefined)[] {
  return isPaused ? [spec.deploymentID, spec.stagedDeploymentID] : [spec.deploymentID];
}

function keepsId({ before, after }: Step, content: string, id: string = ""): boolean | undefined {
  const { content: current, optionsHash } = splitId(id);
  if (current !== content) return false;
  if (after?.state !== "rendered") return undefined;
  // Releases hash different options. Any in which the live Bundle gives this ID may be the running one.
  const earlier = before.staged?.state === "rendered" ? before.staged.hashes : [];
  const answers = new Set(
    after.hashes.filter((_, layout) => earlier[layout] === optionsHash).map((hash) => hash === optionsHash),
  );
  return answers.size > 1 ? undefined : after.hashes.includes(optionsHash);
}
