// No screen describes a rollout that is going well in the names of faults.

import type { Cause } from "#analysis/cause.ts";
import type { Diagnosis } from "#analysis/diagnosis.ts";
import { causeOf, type Finding } from "#analysis/finding.ts";
import type { Verdict } from "#analysis/verdict.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";

/** Each step of a rollout is a wait, whose cause is the fault that it would become if it lasted. */
const STEPS: Record<string, { name: string; summary: string }> = {
  "commit-not-applied": {
    name: "applying",
    summary: "The GitRepo's job is making the Bundles of a new commit.",
  },
  "bundle-not-reconciled": {
    name: "targeting",
    summary: "Fleet's controller is passing a Bundle's change on to its deployments.",
  },
  "partition-held": { name: "queued", summary: "The rollout strategy lets other clusters go first." },
  "agent-not-applying": { name: "installing", summary: "The cluster's agent is installing the change." },
  "deployment-not-ready": {
    name: "starting",
    summary: "The change is installed, and its resources are not ready yet.",
  },
};

export const ROLLOUT_STEPS: Cause[] = Object.entries(STEPS).map(([fault, step]) => ({
  ...step,
  object: "GitRepo, Bundle or BundleDeployment",
  canPassByItself: true,
  holdsBackWait: "always",
  cure: `None is needed. If this step lasts for --stuck-after, it becomes the fault ${fault}. JSON output uses that name from the start.`,
}));

const HELD = "partition-held";
const NOT_READY = "deployment-not-ready";

/** The wait of an object that another one holds up starts with these words. No text from a cluster starts a message. */
export const HELD_UP_BY = "Held up by ";

export class RolloutWords {
  /** These are the findings whose cause is also that of a step, by that cause and each object that they concern. */
  private readonly faults: Map<string, Finding> = new Map();

  constructor({ findings, young, ignored }: Pick<Diagnosis, "findings" | "young" | "ignored">) {
    // A young finding has shown an error already, so its rollout is not going well.
    for (const finding of [...findings, ...young, ...ignored]) {
      const { name } = causeOf(finding);
      if (!Object.hasOwn(STEPS, name)) continue;
      for (const object of [finding.object, ...(finding.holdsUp ?? [])])
        this.faults.set(`${name} ${describeRef(object)}`, finding);
    }
  }

  /** An object that has a fault, or waits behind one, keeps the fault's name. */
  of({ object, cause, message }: { object: ObjectRef; cause: string; message: string }): string {
    const fault = this.faults.get(`${cause} ${describeRef(object)}`);
    // A canary that is not ready holds its partition, and is not held by it.
    const isCanary = cause === HELD && object.kind === "BundleDeployment" && !message.startsWith(HELD_UP_BY);
    if (fault) return isCanary ? causeOfCanary(fault) : cause;
    const step = isCanary ? NOT_READY : cause;
    return (Object.hasOwn(STEPS, step) && STEPS[step]?.name) || cause;
  }

  ofVerdict(verdict: Verdict): string | undefined {
    if ("finding" in verdict) {
      const { finding } = verdict;
      const { name } = causeOf(finding);
      return name === HELD && finding.object.kind === "BundleDeployment" ? causeOfCanary(finding) : name;
    }
    if (!("wait" in verdict)) return undefined;
    const { object, cause, message } = verdict.wait;
    // What is accepted may have been broken for days.
    return verdict.state === "accepted" ? cause.name : this.of({ object, cause: cause.name, message });
  }
}

function causeOfCanary({ evidence }: Finding): string {
  return (evidence.workloads as { cause?: string }[] | undefined)?.[0]?.cause ?? NOT_READY;
}
