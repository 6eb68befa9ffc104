// A Package that is not Ready gets no HelmRelease, so no other check would see it. It is reported at its root.

import type { Evidence } from "#analysis/analyzer.ts";
import { CLUSTER_KEY, describeHeldUp, type Finding } from "#analysis/finding.ts";
import type { Step } from "#analysis/step.ts";
import { targetOf } from "#analysis/step-target.ts";
import { addressOf } from "#store/source.ts";
import { someOf } from "#support/words.ts";
import type { Facts } from "../facts/derive.ts";
import type { PackageFacts } from "../facts/packages.ts";
import { PACKAGE, PACKAGES } from "../sources/packages.ts";
import { byRoot } from "./roots.ts";

const WAITS = "DependenciesNotReady";
const SOURCES = "packagesources.cozystack.io";

export function checkPackages({ facts }: Evidence<Facts>): Finding[] {
  const { packages = [] } = facts;
  const troubled = new Map(packages.flatMap((one) => (one.trouble ? [[one.object.name, one]] : [])));
  const waitsFor = ({ trouble }: PackageFacts): string[] =>
    trouble?.reason === WAITS ? trouble.waitsFor : [];
  return Array.from(byRoot(troubled, waitsFor), ([root, behind]): Finding => {
    const { object, trouble } = root;
    const holdsUp = behind.filter((one) => one !== root).map((one) => one.object);
    const { why, next } = explain(root, facts);
    return {
      code: "package-not-ready",
      severity: "error",
      object,
      message: `${why} Cozystack's operator therefore neither makes nor updates its HelmReleases.`,
      impact: describeHeldUp(holdsUp),
      evidence: {
        since: trouble?.since,
        reason: trouble?.reason,
        waitsFor: waitsFor(root),
        waiting: holdsUp,
      },
      next,
      holdsUp,
      grace: { since: trouble?.since, isCauseKnown: trouble?.reason !== undefined },
      key: CLUSTER_KEY,
      inputs: [object.name, ...waitsFor(root)].map((name) => addressOf(PACKAGES, { name })),
      fingerprint: trouble?.reason ?? "",
    };
  });
}

/** The reasons are those of Reconcile in Cozystack's internal/operator/package_reconciler.go. */
function explain({ object, variant, trouble }: PackageFacts, facts: Facts): { why: string; next: Step[] } {
  const target = targetOf(PACKAGE, object);
  switch (trouble?.reason) {
    case WAITS:
      return explainWait(trouble.waitsFor, facts);
    case "PackageSourceNotFound":
      return {
        why: `There is no PackageSource named ${object.name}, and a Package must have the name of its source.`,
        next: [
          {
            note: "See which sources exist. Add the missing one, or correct the Package's name:",
            kubectl: ["get", SOURCES],
          },
        ],
      };
    case "VariantNotFound":
      return {
        why: `Its PackageSource has no variant named ${variant}.`,
        next: [
          {
            note: "See which variants the source has:",
            kubectl: ["get", `${SOURCES}/${object.name}`, "-o", "jsonpath={.spec.variants[*].name}"],
          },
          { note: "Then set spec.variant to one of them:", kubectl: ["edit", target] },
        ],
      };
    case undefined:
      return {
        why: "The Package has no Ready condition.",
        next: [
          {
            note: "Check that Cozystack's operator runs:",
            kubectl: ["get", "deployments.apps", "-A", "--field-selector=metadata.name=cozystack-operator"],
          },
        ],
      };
    default:
      return {
        why: `The Package is not Ready, for the reason ${trouble?.reason}.`,
        next: [
          {
            note: "Its condition has the operator's message:",
            kubectl: ["get", target, "-o", "jsonpath={.status.conditions[*].message}"],
          },
        ],
      };
  }
}

function explainWait(needed: string[], { packages = [], origin }: Facts): { why: string; next: Step[] } {
  const missing = needed.filter((name) => !packages.some(({ object }) => object.name === name));
  const list: Step = { note: "See the state of all Packages:", kubectl: ["get", "packages.cozystack.io"] };
  if (missing.length === 0)
    return {
      why: `This Package waits for Package ${someOf(needed)}, which either waits for this one, or has only just turned Ready.`,
      next: [list],
    };
  const note =
    "Create the missing Package. If it is not needed here, add its name to spec.ignoreDependencies instead.";
  return {
    why: `This Package needs Package ${someOf(missing)}, which ${origin === "dump" ? "is not in the input" : "does not exist"}.`,
    next: [list, { note }],
  };
}
