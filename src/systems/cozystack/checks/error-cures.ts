// Cozystack's cure for each known error of a HelmRelease. Each is followed by the command that has Flux try again.

import { type ErrorCures, noneFor } from "#analysis/errors/catalogue.ts";
import { terminatingStep, WEBHOOKS_STEP } from "#analysis/errors/looks.ts";
import type { Parts } from "#analysis/errors/record.ts";
import { CHART_ERRORS } from "#analysis/errors/records/charts.ts";
import { FLEET_ERRORS } from "#analysis/errors/records/fleet.ts";
import { NETWORK_ERRORS } from "#analysis/errors/records/network.ts";
import { POD_ERRORS } from "#analysis/errors/records/pods.ts";
import type { Step } from "#analysis/step.ts";

export const ERROR_CURES: ErrorCures<(parts: Parts) => Step[]> = {
  ...noneFor(FLEET_ERRORS),
  ...noneFor(NETWORK_ERRORS),
  ...noneFor(POD_ERRORS),
  // Cozystack's operator writes the HelmRelease and its chart, so no edit of either would last.
  ...noneFor(CHART_ERRORS),
  ...noneFor([
    "conflict",
    "immutable",
    "unknown-field",
    "wrong-type",
    "invalid-field",
    "not-owned",
    "forbidden",
    "too-large",
  ]),
  ...noneFor(["webhook-denied", "admission-policy", "pod-security", "quota"]),
  ...noneFor(["secret-missing", "configmap-missing", "account-missing", "namespace-missing"]),
  // Flux deals with these when it tries again.
  ...noneFor(["lock", "none-deployed", "cluster-unreachable", "hook-failed", "hook-timeout", "wait-timeout"]),
  unknown: "none",

  "kind-missing": ({ missingKind }) => [
    {
      note: `Install the Package that has the CRD of ${missingKind}. This lists the Packages:`,
      kubectl: ["get", "packages.cozystack.io"],
    },
  ],
  "webhook-down": () => [WEBHOOKS_STEP],
  "namespace-terminating": (parts) => [terminatingStep(parts)],
};
