// These steps say what to do when Helm gives up waiting, for a hook or for the release's objects.

import type { Parts } from "#analysis/errors/record.ts";
import type { Step } from "#analysis/step.ts";
import { errorTarget, onCluster } from "./downstream.ts";
import type { Troubled } from "./settings.ts";
import { settingStep } from "./settings.ts";
import { lookDownstreamSteps, unreadyWalksOf, workloadSteps } from "./workloads.ts";

const SHORTEST_TIMEOUT_SECONDS = 600;

/** Where the walk has named the cause, its steps replace those that only look for one. */
export function followed(troubled: Troubled, looking: Step[]): Step[] {
  const { deployment } = troubled;
  return unreadyWalksOf(deployment).some(({ trouble }) => trouble)
    ? workloadSteps(troubled)
    : [...lookDownstreamSteps(deployment), ...looking];
}

export function hookSteps({ deployment }: Troubled, { kind = "", namespace, name }: Parts): Step[] {
  // Helm 3 does not say where the hook is, and a hook is not among the deployment's resources.
  return namespace && /^(?:Job|Pod)$/.test(kind)
    ? [
        onCluster(deployment, "The hook's log says why. It may show values:", [
          "logs",
          `${kind.toLowerCase()}/${name}`,
          "-n",
          namespace,
        ]),
      ]
    : [
        onCluster(deployment, "Find the hook's Job. Its log says why:", [
          "get",
          "jobs.batch",
          ...scopeOf(deployment),
        ]),
      ];
}

export function unreadySteps({ deployment }: Troubled, parts: Parts): Step[] {
  const target = errorTarget(deployment, parts);
  const note = "See what does not get ready:";
  return [
    onCluster(deployment, note, target ? ["describe", target] : ["get", "pods,jobs", ...scopeOf(deployment)]),
  ];
}

/** The new limit is above the one that ran out. With any limit, Helm also waits for every object to be ready. */
export function longerTimeoutStep(troubled: Troubled): Step {
  const { timeoutSeconds } = troubled.deployment.install ?? {};
  const goal = timeoutSeconds
    ? `If it only needs longer than ${timeoutSeconds} s`
    : "If it only needs longer, give Helm a timeout. Helm then also waits for every object to be ready. To do that";
  return settingStep(troubled, goal, {
    helm: { timeoutSeconds: Math.max(SHORTEST_TIMEOUT_SECONDS, 2 * (timeoutSeconds ?? 0)) },
  });
}

function scopeOf({ install }: Troubled["deployment"]): string[] {
  return install ? ["-n", install.release.namespace] : ["-A"];
}
