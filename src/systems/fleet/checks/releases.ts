// The last link of the chain: whether each cluster runs the values that its deployment means.

import type { Finding } from "#analysis/finding.ts";
import { DOWNSTREAM_FLAG, healStep, targetWords } from "#analysis/step.ts";
import type { Revision } from "#helm/records.ts";
import { conflictingEdit } from "../facts/conflicts.ts";
import { uninstallConsent } from "../facts/consent.ts";
import { deploymentInputs } from "../facts/inputs.ts";
import { faultOf, isComplete, unreadDeploymentsOf } from "../facts/state.ts";
import type {
  BundleGroup,
  DeploymentFacts,
  Difference,
  DifferenceCause,
  FleetFacts,
  RunningRelease,
} from "../facts/types.ts";
import { endConflictSteps, helmSteps, unstickSteps } from "./cures/releases.ts";
import type { Troubled } from "./cures/settings.ts";
import { settingStep } from "./cures/settings.ts";
import { DIFFERENCE_CAUSES, revisionCause } from "./release-causes.ts";
import { describePaths, releaseEvidence } from "./release-evidence.ts";
import { describeResources } from "./stalls/root.ts";

type Details = Pick<Finding, "code" | "message" | "next"> & Partial<Finding>;

const DIFFERENCES: Record<DifferenceCause, string> = {
  "no-values":
    "The release runs without the deployment's values. That happens if it is installed while they are lost.",
  "other-values": "The release runs other values than the deploymentID was made with.",
  "values-removed":
    "All values were removed in Git. When Helm gets no values, it reuses the last ones, so they still run.",
  "values-from-changed":
    "A source of helm.valuesFrom has changed since the install, and Fleet does not notice.",
  "changed-outside-fleet": "The release was upgraded or rolled back outside Fleet, and runs other values.",
};

export function checkReleases(facts: FleetFacts, group: BundleGroup): Finding[] {
  if (group.bundle?.deletingSince) return [];
  const findingsFor = (targetOf: (deployment: DeploymentFacts) => string[]): Finding[] =>
    group.deployments.flatMap((deployment) => {
      const isChecked = deployment.running || deployment.isRedeployOwed;
      const details = isChecked && detailsOf({ facts, group, deployment }, targetOf(deployment));
      return details ? findingOf(group, deployment, details) : [];
    });
  const findings = findingsFor(({ ref }) => targetWords(ref, "bd"));
  // A redeploy of the Bundle reinstalls on each of its clusters, so it is printed only where each has this fault.
  const isEverywhere =
    findings.length === group.deployments.length &&
    group.bundle &&
    isComplete(facts, group) &&
    unreadDeploymentsOf(group) === 0 &&
    new Set(findings.map(({ code, cause }) => `${code} ${cause?.name}`)).size === 1;
  return isEverywhere ? findingsFor(() => targetWords(group.ref)) : findings;
}

/** A deployment with a values fault or an agent's error has its finding already, and the release is evidence there. */
function detailsOf(troubled: Troubled, target: string[]): Details | undefined {
  const { group, deployment } = troubled;
  const { running, error, deletingSince, isRedeployOwed, values } = deployment;
  if (deletingSince || faultOf(deployment)) return undefined;
  if (running?.difference && !error) return differs(troubled, running.difference, target);
  if (running?.state === "missing" && !error) return missing(troubled, running, target);
  if (running?.state === "unsettled" && !error) return stuck(group, deployment, running);
  const isOwed = isRedeployOwed && values.proof === "proven" && running?.state !== "verified";
  return isOwed ? unverified(target) : undefined;
}

function findingOf(group: BundleGroup, deployment: DeploymentFacts, details: Details): Finding {
  const { ref, cluster, generation, id, release, running, values, isModified, unready } = deployment;
  const evidence = {
    bundle: group.key,
    cluster,
    ...details.evidence,
    ...releaseEvidence(deployment),
    modified: running && isModified ? describeResources("Modified", unready) : undefined,
  };
  const { newest, version } = running ?? {};
  return {
    severity: "error",
    inputs: deploymentInputs(deployment),
    ...details,
    object: ref,
    about: group.bundle && group.ref,
    cluster,
    evidence,
    key: group.key,
    fingerprint: [
      generation,
      id,
      release,
      values.secret.version,
      newest?.revision,
      newest?.status,
      version,
    ].join(" "),
  };
}

function redeploying(group: BundleGroup, target: string[], note: string): Pick<Details, "repair" | "next"> {
  const allow = ["redeploy", ...uninstallConsent(group)];
  return {
    repair: { action: "redeploy", allow },
    next: [healStep([...target, DOWNSTREAM_FLAG], allow, note)],
  };
}

function differs(troubled: Troubled, difference: Difference, target: string[]): Details {
  const { facts, deployment } = troubled;
  const { cause, copiedSource, installedBy } = difference;
  const isFromSources = cause === "values-from-changed";
  return {
    code: "release-values-differ",
    severity: isFromSources ? "warning" : "error",
    message: `${DIFFERENCES[cause]} ${difference.pathCount > 1 ? "Paths that differ" : "Path that differs"}: ${describePaths(difference)}.`,
    impact: deployment.isModified ? undefined : "Fleet shows nothing of this.",
    cause: DIFFERENCE_CAUSES[cause],
    evidence: { installedBy },
    grace: isFromSources ? copiedSource : undefined,
    ...(conflictingEdit(facts, deployment)
      ? {
          next: [
            { note: "A redeploy would fail on fields that another manager owns." },
            ...endConflictSteps(deployment),
          ],
        }
      : differenceCure(troubled, difference, target)),
  };
}

function differenceCure(
  troubled: Troubled,
  difference: Difference,
  target: string[],
): Pick<Details, "repair" | "next"> {
  const { group, deployment } = troubled;
  const { cause, sourceProblem, installedBy, meansNone } = difference;
  if (sourceProblem)
    return {
      next: redeploying(
        group,
        target,
        `${sourceProblem}, so the next install will fail. Correct that on the downstream cluster, and then run:`,
      ).next,
    };
  if (installedBy)
    return {
      next: [
        settingStep(
          troubled,
          `Bundle ${installedBy} was the last to install this release. To give this Bundle a release of its own`,
          { helm: { releaseName: "NEW_NAME" } },
        ),
      ],
    };
  if (meansNone)
    return {
      next: [
        settingStep(troubled, "A redeploy does not help. To give Helm one key that the chart ignores", {
          helm: { values: { unused: true } },
        }),
      ],
    };
  if (cause !== "changed-outside-fleet") return redeploying(group, target, "To install it again:");
  const note = "The change may be someone's hotfix. Put it into Git to keep it, or discard it with:";
  return redeploying(group, targetWords(deployment.ref), note);
}

function missing({ group, deployment }: Troubled, { newest }: RunningRelease, target: string[]): Details {
  const details = {
    code: "release-missing",
    message: "Fleet reports the deployment as installed, and its Helm release is gone from the cluster.",
    impact:
      "The agent installs the release again only when one of its objects changes, or when the deployment changes.",
  };
  const again = redeploying(group, target, "To install it again:");
  if (!newest) return { ...details, ...again };
  const purge = helmSteps(
    deployment,
    "The release was uninstalled with --keep-history, which keeps Helm from installing it again. Remove the history",
    ["uninstall"],
  );
  return { ...details, impact: undefined, next: [...purge, ...again.next] };
}

function stuck(
  group: BundleGroup,
  deployment: DeploymentFacts,
  running: RunningRelease,
): Details | undefined {
  const { revision, status, since } = running.newest as Revision;
  // A drift correction that fails is `deployment-modified`.
  if (status === "failed" && deployment.isModified && deployment.unready?.correctsDrift) return undefined;
  return {
    code: "release-stuck",
    message: `Fleet reports the deployment as installed, but the release's newest revision stays ${status}.`,
    impact: status.startsWith("pending")
      ? "Helm starts no other operation on the release meanwhile."
      : "Some of its resources may be changed or gone.",
    cause: revisionCause(status),
    evidence: { since },
    ...(status === "pending-upgrade" && running.deployedRevision
      ? redeploying(
          group,
          targetWords(deployment.ref, "bd"),
          "Once no Helm operation is running on the release, have the agent roll back and install again:",
        )
      : { next: unstickSteps(deployment) }),
    grace: {
      since,
      progress: `${revision} ${status}`,
      atLeastMs: running.timeoutMs,
      message: `The release's newest revision is ${status}.`,
    },
  };
}

function unverified(target: string[]): Details {
  return {
    code: "release-unverified",
    severity: "info",
    message:
      "The deployment's lost or stale values were repaired. The release is not verified: it may have been installed with the wrong ones.",
    next: [
      healStep([...target, DOWNSTREAM_FLAG], [], "To verify it, and clear this note:"),
      healStep(target, ["redeploy"], "Or, to install it again without that check:"),
    ],
    inputs: [],
  };
}
