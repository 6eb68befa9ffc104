// What would go wrong with one incoming Bundle, apart from its dependencies.

import { idOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { bundleErrorOf } from "#systems/fleet/api/conditions.ts";
import { describeResource } from "#systems/fleet/api/names.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import { describeFailure, subjectOf } from "#systems/fleet/model/failure.ts";
import { policyViolation } from "#systems/fleet/model/policies.ts";
import { POLICIES } from "#systems/fleet/sources/management.ts";
import { byPlace, idOfObject } from "./overlaps.ts";
import { releaseIdOf } from "./releases.ts";
import { type Declared, declaredIn } from "./resources.ts";
import type { Rollout, Step } from "./steps.ts";
import type { Problem } from "./types.ts";
import { whyStopped } from "./validation.ts";

/** One that `isGuess` gives way to the answer of a server's dry run. */
export type Fault = Omit<Problem, "bundle" | "clusters"> & { isGuess?: boolean };

/** One problem for all the clusters that have the same fault. */
export function folded(bundle: Bundle, steps: Step[], faultOf: (step: Step) => Fault | undefined): Problem[] {
  const problems = new Map<string, Problem>();
  for (const step of steps) {
    const fault = faultOf(step);
    if (fault) problems.getOrInsert(fault.message, problemOf(bundle, fault)).clusters.push(step.member.id);
  }
  return [...problems.values()];
}

export function problemOf({ metadata }: Bundle, { code, severity, isGuess: _, ...rest }: Fault): Problem {
  return { code, severity, bundle: idOf(metadata), clusters: [], ...rest };
}

/** Any of these stops Fleet's controller before it writes a single deployment. */
export function stoppingProblems(store: Store, bundle: Bundle, { steps, partitions }: Rollout): Problem[] {
  const violation = policyViolation(store.group(POLICIES, bundle.metadata.namespace ?? ""), bundle);
  if (violation)
    return [
      problemOf(bundle, { code: "policy-violation", severity: "error", message: violation, evidence: {} }),
    ];
  const filled = partitions.filter(({ clusters }) => clusters.length > 0).map(({ name }) => name);
  const message = whyStopped(
    bundle,
    steps.some(({ after }) => after),
    filled,
  );
  const failures = folded(bundle, steps, ({ after }) => {
    if (after?.state !== "failed") return undefined;
    const { kind, at, text } = after.failure;
    const evidence = { kind, at, key: subjectOf(after.failure) ?? null };
    return {
      code: "template-error",
      severity: "error",
      message: `${describeFailure(after.failure)}.`,
      evidence,
      text,
    };
  });
  return message
    ? [problemOf(bundle, { code: "invalid-bundle", severity: "error", message, evidence: {} }), ...failures]
    : failures;
}

export function cannotTell(reason: string): Fault {
  return { code: "cannot-tell", severity: "warning", message: `Cannot tell: ${reason}.`, evidence: {} };
}

export function doubts(bundle: Bundle, steps: Step[]): Problem[] {
  return folded(bundle, steps, ({ doubt }) => (doubt ? cannotTell(doubt) : undefined));
}

export function unreadProblem(bundle: Bundle, what: string): Problem {
  return problemOf(bundle, cannotTell(`the ${what} were not read`));
}

/** A new commit does not cure a broken options Secret. */
export function frozenProblems(live: Bundle): Problem[] {
  const { cause } = bundleErrorOf(live.status.conditions) ?? {};
  if (cause !== "hash-mismatch" && cause !== "secret-missing") return [];
  const message =
    "Fleet has stopped this Bundle on a broken options Secret, and the commit waits until that is repaired. Run diagnose.";
  return [problemOf(live, { code: "bundle-frozen", severity: "warning", message, evidence: { cause } })];
}

/** The agent installs the new release first. It uninstalls the old one only at its next clean-up. */
export function releaseChanges(bundle: Bundle, live: Bundle, updates: Step[]): Problem[] {
  return folded(bundle, updates, ({ before: { deployment }, after }) => {
    if (!deployment?.spec.deploymentID || !after) return undefined;
    const { options } = after.variant;
    const [from, to] = [deployment.spec.options, options].map((one) =>
      releaseIdOf(bundle.metadata.name, one),
    );
    if (from === to) return undefined;
    const { resources, appliedDeploymentID } = deployment.status;
    const owned = new Set(
      resources?.map(idOfObject) ?? byPlace(declaredIn(live), deployment.spec.options).keys(),
    );
    const isOwned = ([id, object]: [string, Declared]): boolean =>
      owned.has(id) || owned.has(idOfObject({ ...object, namespace: undefined }));
    const [, claimed] =
      (appliedDeploymentID && byPlace(declaredIn(bundle), options).entries().find(isOwned)) || [];
    const fault = { code: "release-changed" as const, evidence: { from, to } };
    const change = `The release changes from ${from} to ${to}.`;
    if (options.helm?.takeOwnership)
      return {
        ...fault,
        severity: "warning",
        message: `${change} The new one takes over the objects that they share, and Fleet then uninstalls the old one.`,
      };
    return claimed
      ? {
          ...fault,
          severity: "error",
          message: `${change} Helm will refuse the new one, because the old one owns ${describeResource({ kind: claimed.kind, name: claimed.name })}.`,
        }
      : {
          ...fault,
          severity: "warning",
          message: `${change} Fleet installs the new one, and later uninstalls the old one. Helm refuses any object that both have.`,
        };
  });
}
