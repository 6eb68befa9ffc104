// A pause is someone's wish, and no fault. One that has lasted for days has often been forgotten.

import { errorNamed } from "#analysis/errors/explain.ts";
import type { Finding } from "#analysis/finding.ts";
import { CLUSTER_KEY, withAge } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { earliest } from "#kube/metadata.ts";
import type { ObjectRef } from "#kube/objects.ts";
import { describeRef } from "#kube/objects.ts";
import { HOUR } from "#support/duration.ts";
import type { FleetEvidence } from "../facts/state.ts";
import { gitRepoOf } from "../facts/state.ts";
import type { ObjectFacts } from "../facts/types.ts";
import { pauserOf, unpauseObjectStep, unpauseStep } from "./cures/settings.ts";

const LONG_PAUSE_MS: number = 24 * HOUR;
const GOAL = "To roll out everything that the pause holds back";

export function checkPauses({ facts, now }: FleetEvidence): Finding[] {
  const finding = (
    object: ObjectFacts,
    pauser: ObjectRef | undefined,
    since: string | undefined,
    step: Step,
  ): Finding | [] => {
    const ageMs = now - Date.parse(since ?? "");
    if (!(ageMs >= LONG_PAUSE_MS) || object.deletingSince) return [];
    return {
      code: "long-pause",
      severity: "info",
      object: object.ref,
      about: pauser,
      ...withAge(
        `The ${object.ref.kind} has been paused for at least `,
        ageMs,
        `, by ${pauser ? describeRef(pauser) : "its fleet.yaml"}.`,
      ),
      impact: "No change is installed meanwhile, and the agent does not report drift.",
      evidence: { since, pausedBy: pauser },
      next: [step],
      key: CLUSTER_KEY,
      inputs: [],
      fingerprint: "",
    };
  };
  const ofBundles = facts.groups.flatMap((group) => {
    const { bundle } = group;
    if (!bundle?.isPaused) return [];
    const repo = gitRepoOf(facts, bundle);
    // Each commit changes the Bundle, while its condition dates the first change that was held back.
    const heldSince =
      errorNamed(bundle.unmet, "state")?.parts.state === "OutOfSync" ? bundle.unmet?.since : undefined;
    const since = earliest(bundle.changedAt, heldSince, repo?.isPaused ? repo.changedAt : undefined);
    return finding(bundle, pauserOf({ facts, group }), since, unpauseStep({ facts, group }, GOAL));
  });
  const ofClusters = facts.clusters
    .filter(({ isPaused }) => isPaused)
    .flatMap((cluster) =>
      finding(cluster, cluster.ref, cluster.changedAt, unpauseObjectStep(cluster.ref, GOAL)),
    );
  return [...ofBundles, ...ofClusters];
}
