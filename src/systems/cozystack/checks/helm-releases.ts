// A HelmRelease that is not Ready is followed down its `dependsOn`, and reported once, at the root.

import type { Evidence } from "#analysis/analyzer.ts";
import { defineCauses } from "#analysis/cause.ts";
import { cureFor } from "#analysis/errors/catalogue.ts";
import { because, errorNamesIn } from "#analysis/errors/explain.ts";
import type { Finding, Wait } from "#analysis/finding.ts";
import { CLUSTER_KEY, describeHeldUp } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { patchStep, showMessagesStep } from "#analysis/step.ts";
import { targetOf } from "#analysis/step-target.ts";
import { idOf } from "#kube/objects.ts";
import { addressOf } from "#store/source.ts";
import { someOf } from "#support/words.ts";
import { workloadCure } from "#workloads/cures.ts";
import type { Walk } from "#workloads/types.ts";
import { describeWalk, evidenceOf, messagesIn } from "#workloads/words.ts";
import { type Facts, hasApi } from "../facts/derive.ts";
import type { HelmReleaseFacts } from "../facts/helm-releases.ts";
import { HELM_RELEASE, HELM_RELEASES, LABEL } from "../sources/helm-releases.ts";
import { ERROR_CURES } from "./error-cures.ts";
import { byRoot } from "./roots.ts";

const OF_RELEASE = { object: "HelmRelease", canPassByItself: true, holdsBackWait: "always" } as const;

export const RELEASE_CAUSES = defineCauses({
  "release-failed": {
    ...OF_RELEASE,
    summary: "The HelmRelease's install or upgrade fails, or Flux cannot get its chart or its values.",
    cure: "Correct the values or the chart, or repair the Pods or the webhook that the error names. Then annotate the HelmRelease, so that Flux tries again at once.",
  },
  "release-suspended": {
    ...OF_RELEASE,
    summary: "The HelmRelease is suspended and not Ready, and other HelmReleases wait for it.",
    cure: "Set `spec.suspend` to false.",
  },
  "release-dependency": {
    ...OF_RELEASE,
    summary: "The HelmRelease depends on one that does not exist, or two HelmReleases depend on each other.",
    cure: "Install the Package that has the missing HelmRelease. Do not edit `dependsOn`: Cozystack's operator writes that field, so an edit does not last.",
    untested: "No test runs Cozystack's operator, which makes the HelmReleases of a Package.",
  },
  "release-not-reconciled": {
    ...OF_RELEASE,
    summary: "Flux has not finished reconciling the HelmRelease, and reports no error.",
    cure: "Check that Flux's Pods run in `cozy-fluxcd`. Then annotate the HelmRelease, so that Flux reconciles it.",
  },
});

export function checkHelmReleases({ facts, now }: Evidence<Facts>): (Finding | Wait)[] {
  const { helmReleases = [], missingReleases = [] } = facts;
  const troubled = new Map(
    helmReleases.filter(({ trouble }) => trouble).map((one) => [idOf(one.object), one]),
  );
  return [...byRoot(troubled, waitsFor)].map(([root, behind]) => {
    const holdsUp = behind.filter((one) => one !== root).map(({ object }) => object);
    const { object, isSuspended, trouble, dependsOn, walks = [] } = root;
    if (isSuspended && holdsUp.length === 0)
      return {
        object,
        key: CLUSTER_KEY,
        cause: RELEASE_CAUSES["release-suspended"],
        message: "The HelmRelease is suspended.",
      };
    const lacking = dependsOn.map(idOf).filter((id) => missingReleases.includes(id) || troubled.has(id));
    const { cause, message, next } = detailsOf(root, trouble?.reason === WAITS ? lacking : [], now);
    const isCauseKnown = cause === RELEASE_CAUSES["release-failed"] || walks.some((walk) => walk.trouble);
    // A dump of HelmReleases alone has no newer time than the failure's own, so it cannot show how long that has lasted.
    const isUndated = !hasApi(facts) && cause === RELEASE_CAUSES["release-failed"];
    return {
      code: "helmrelease-not-ready",
      cause,
      severity: "error",
      object,
      message: [`${describeOwner(root)}${message}`, ...walks.map(describeWalk)].join(" ").trim(),
      impact: describeHeldUp(holdsUp),
      evidence: {
        since: trouble?.since,
        reason: trouble?.reason,
        errors: errorNamesIn(trouble),
        workloads: walks.length > 0 ? walks.map(evidenceOf) : undefined,
        ...ownerOf(root),
        waiting: holdsUp,
      },
      next,
      holdsUp,
      grace:
        trouble?.isStalled || isUndated
          ? undefined
          : { since: trouble?.since, atLeastMs: trouble?.timeoutMs, isCauseKnown },
      upstreamMessage: messagesIn(walks, trouble?.text),
      key: CLUSTER_KEY,
      inputs: [object, ...dependsOn].map((name) => addressOf(HELM_RELEASES, name)),
      fingerprint: "",
    };
  });
}

const WAITS = "DependencyNotReady";

function waitsFor({ trouble, isSuspended, dependsOn }: HelmReleaseFacts): string[] {
  return trouble?.reason === WAITS && !isSuspended ? dependsOn.map(idOf) : [];
}

function ownerOf({ labels = {} }: HelmReleaseFacts): { package?: string; application?: string } {
  const { [LABEL.applicationKind]: kind, [LABEL.applicationName]: name } = labels;
  return { package: labels[LABEL.package], application: kind && [kind, name].filter(Boolean).join(" ") };
}

function describeOwner(release: HelmReleaseFacts): string {
  const { package: name, application } = ownerOf(release);
  if (application) return `This HelmRelease is the app ${application}. `;
  return name
    ? `This HelmRelease is part of Package ${name}, whose own Ready condition does not show the fault. `
    : "";
}

function walkSteps(walk: Walk): Step[] {
  const { steps, change } = workloadCure(walk);
  const where = "Cozystack writes the HelmRelease, so make that change in the app or the Package.";
  return change ? [...steps, { note: `${change}. ${where}` }] : steps;
}

function detailsOf(
  release: HelmReleaseFacts,
  lacking: string[],
  now: number,
): Pick<Finding, "cause" | "message" | "next"> {
  const { object, trouble = {}, isSuspended } = release;
  const target = targetOf(HELM_RELEASE, object);
  // `flux reconcile --reset` writes the same. Any new text is a new request.
  const requests = ["requestedAt", "resetAt"].map(
    (key) => `reconcile.fluxcd.io/${key}=${new Date(now).toISOString()}`,
  );
  const reconcile = (note: string): Step => ({
    note,
    kubectl: ["annotate", target, "--overwrite", ...requests],
  });
  if (isSuspended)
    return {
      cause: RELEASE_CAUSES["release-suspended"],
      message: "The HelmRelease is suspended, and not Ready.",
      next: [
        patchStep(
          target,
          { spec: { suspend: false } },
          "Resume it. Flux then installs whatever has changed meanwhile:",
        ),
      ],
    };
  if (lacking.length > 0)
    return {
      cause: RELEASE_CAUSES["release-dependency"],
      message: `The HelmRelease waits for ${someOf(lacking)}, which does not exist, or which waits for this one.`,
      next: [
        {
          note: "See which Package should have made the missing HelmRelease:",
          kubectl: ["get", "packages.cozystack.io"],
        },
      ],
    };
  const ofWalks = (release.walks ?? []).flatMap(walkSteps);
  if (!trouble.reason || trouble.reason === WAITS)
    return {
      cause: RELEASE_CAUSES["release-not-reconciled"],
      message: because("Flux has not finished with it", trouble),
      next:
        ofWalks.length > 0
          ? ofWalks
          : [
              { note: "Check that Flux runs:", kubectl: ["get", "pods", "-n", "cozy-fluxcd"] },
              reconcile("Then have it look again:"),
            ],
    };
  const ofErrors = (trouble.errors ?? []).flatMap(
    (error) => cureFor(ERROR_CURES, error)?.(error.parts) ?? [],
  );
  const exact = ofWalks.length > 0 ? ofWalks : ofErrors;
  return {
    cause: RELEASE_CAUSES["release-failed"],
    message: `${because(`Flux reports ${trouble.reason}`, trouble)} Flux ${trouble.isStalled ? "does not try again" : "tries again by itself"}.`,
    next: [
      ...exact,
      reconcile(
        exact.length > 0
          ? "Then have Flux try again now:"
          : "If the error is about the values, change them in the app or the Package. If you have changed the cluster instead, have Flux try again now:",
      ),
      ...(trouble.masked ? [showMessagesStep(object)] : []),
    ],
  };
}
