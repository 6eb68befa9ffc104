// Fleet's remedy for each known error, wherever Fleet reports it.

import { noneFor, type Remedies } from "#analysis/errors/catalogue.ts";
import { terminatingStep, WEBHOOKS_STEP } from "#analysis/errors/looks.ts";
import type { Parts } from "#analysis/errors/record.ts";
import { POD_ERRORS } from "#analysis/errors/records/pods.ts";
import type { Step } from "#analysis/step.ts";
import { targetFrom } from "#analysis/step-target.ts";
import { CONFIG_MAP, SECRET } from "#kube/objects.ts";
import type { STALL_CAUSES } from "../stalls/causes.ts";
import { agentStepsFor, kubeContextOf, lookSteps, onCluster } from "./downstream.ts";
import { certificateSteps, hostKeySteps, loginKindSteps, loginSteps } from "./logins.ts";
import {
  missingAccountSteps,
  missingKeySteps,
  missingKindSteps,
  missingNamespaceSteps,
  missingSourceSteps,
  noneDeployedSteps,
} from "./missing-objects.ts";
import { immutableSteps, notOwnedSteps } from "./refused-objects.ts";
import { endConflictSteps, unlockSteps } from "./releases.ts";
import { type Fetching, policySteps, revisionSteps, versionSteps } from "./repositories.ts";
import type { Troubled } from "./resources.ts";
import { forbiddenSteps, namespaceLabelSteps } from "./rights.ts";
import { authorStep, fleetTarget, type Owner, settingStep } from "./settings.ts";
import { clusterScopeSteps } from "./target-namespace.ts";
import { clusterKeySteps } from "./templates.ts";
import { hookSteps, longerTimeoutStep, unreadySteps } from "./waits.ts";

export type Remedy = {
  /** The first words of the finding, where an agent reports the error. */
  headline?: string;
  /** The stall's cause, if it is not `helm-error`. */
  cause?: keyof typeof STALL_CAUSES;
  /** The agent would only fail on the same files again, so no redeploy is offered. */
  needsCommit?: boolean;
  /** The steps where an agent reports the error. */
  ofAgent?(troubled: Troubled, parts: Parts): Step[];
  /** The steps where a GitRepo or a HelmOp reports it. */
  ofOrigin?(fetching: Fetching, parts: Parts): Step[];
  /** The steps where the controller reports it on a Bundle. */
  ofBundle?(owner: Owner, parts: Parts): Step[];
};

const REFUSED = "The cluster refuses the release";

function inFiles(task: (file: string) => string): Remedy {
  return {
    headline: "The release's files do not render",
    needsCommit: true,
    ofAgent: (troubled, { template = "the file" }) => [authorStep(troubled, task(template))],
  };
}

const IN_TEMPLATE: Remedy = inFiles((file) => `Correct ${file}, or the values that it reads`);

const IN_FIELD: Remedy = {
  headline: REFUSED,
  ofAgent: (troubled, { field }) => [
    authorStep(troubled, `Correct ${field ? `the field ${field}` : "the object"}`),
  ],
};

function denied(kinds: string): Remedy {
  return {
    headline: REFUSED,
    ofAgent: (troubled) => [
      onCluster(troubled.deployment, "The policy's owner can make an exception. This lists the policies:", [
        "get",
        kinds,
      ]),
      authorStep(troubled, "Or change the object to fit the policy"),
    ],
  };
}

export const REMEDIES: Remedies<Remedy> = {
  // The checks follow these to another object, which gets the finding and its cure.
  ...noneFor([
    "state",
    "resource",
    "hash-mismatch",
    "options-secret-missing",
    "dependency",
    "content-missing",
  ]),
  // These come with a workload that is not ready, whose own Events say more.
  ...noneFor(POD_ERRORS),
  // These get the general steps of the place that reports them.
  ...noneFor(["no-such-host", "connection", "http-status", "request-timeout", "unknown"]),

  "content-checksum": {
    cause: "content-mismatch",
    headline: "The agent refuses the Bundle's Content, whose checksum it computes differently",
    ofAgent: ({ facts, deployment }) => agentStepsFor(facts, deployment),
  },
  lock: {
    cause: "helm-lock",
    headline: "Helm holds a lock on the release, because an earlier operation never finished",
    ofAgent: ({ deployment }) => unlockSteps(deployment),
  },
  conflict: {
    cause: "field-conflict",
    headline: "Each upgrade fails on a conflict, and the agent repeats it for ever",
    ofAgent: ({ deployment }) => endConflictSteps(deployment),
  },
  "none-deployed": { ofAgent: noneDeployedSteps },
  "not-owned": {
    headline: "Helm refuses the release, because one of its objects exists and is not the release's own",
    ofAgent: notOwnedSteps,
  },
  "cluster-scoped": { headline: "Fleet refuses the release", ofAgent: clusterScopeSteps },
  "cluster-unreachable": {
    headline: "The agent cannot reach its own cluster",
    ofAgent: ({ deployment }) => [
      onCluster(deployment, "See whether the cluster's API server is well:", [
        "get",
        "--raw=/readyz?verbose",
      ]),
    ],
  },
  "hook-failed": { ofAgent: hookSteps },
  "hook-timeout": {
    headline: "Helm timed out waiting for the release",
    ofAgent: (troubled, parts) => [...hookSteps(troubled, parts), longerTimeoutStep(troubled)],
  },
  "wait-timeout": {
    headline: "Helm timed out waiting for the release",
    ofAgent: (troubled, parts) => [...unreadySteps(troubled, parts), longerTimeoutStep(troubled)],
  },

  "nil-pointer": inFiles((file) => `Set that key in the values, or have ${file} allow for its absence`),
  "chart-fails": IN_TEMPLATE,
  "template-failed": IN_TEMPLATE,
  "key-missing": IN_TEMPLATE,
  "function-missing": IN_TEMPLATE,
  "yaml-syntax": inFiles((file) => `Correct the YAML of ${file}`),
  "values-schema": {
    ...inFiles(() => "Correct those values"),
    headline: "The values do not fit the chart's schema",
  },
  "kube-version": {
    ofAgent: (troubled) => [
      authorStep(troubled, "Upgrade the cluster, or choose a version of the chart that allows it"),
    ],
  },

  immutable: { headline: REFUSED, ofAgent: immutableSteps },
  "unknown-field": IN_FIELD,
  "wrong-type": IN_FIELD,
  "invalid-field": IN_FIELD,
  "webhook-denied": denied("validatingwebhookconfigurations,mutatingwebhookconfigurations"),
  "admission-policy": denied("validatingadmissionpolicybindings"),
  "pod-security": {
    headline: REFUSED,
    ofAgent: (troubled) => [authorStep(troubled, "Give the Pod a securityContext that this level allows")],
  },
  "webhook-down": {
    headline: "The cluster cannot admit the release",
    ofAgent: ({ deployment }) => [{ ...WEBHOOKS_STEP, context: kubeContextOf(deployment) }],
  },
  quota: {
    headline: REFUSED,
    ofAgent: ({ deployment }, { namespace, quota }) => {
      const parts = { group: "", kind: "ResourceQuota", name: quota };
      const target = targetFrom({ ...parts, namespace });
      return target
        ? [onCluster(deployment, "Raise the quota, or ask for less in Git:", ["edit", target])]
        : lookSteps(deployment, parts, "Raise the quota, or ask for less in Git. This finds it:");
    },
  },
  forbidden: { headline: REFUSED, ofAgent: forbiddenSteps },
  "namespace-labels-forbidden": {
    headline: "The release is installed, but the agent is not done",
    ofAgent: namespaceLabelSteps,
  },

  "kind-missing": { ofAgent: missingKindSteps },
  "secret-missing": { ofAgent: (troubled, { secret }) => missingSourceSteps(troubled, SECRET, secret) },
  "configmap-missing": {
    ofAgent: (troubled, { configMap }) => missingSourceSteps(troubled, CONFIG_MAP, configMap),
  },
  "source-key-missing": { ofAgent: missingKeySteps },
  "account-missing": { ofAgent: missingAccountSteps },
  "namespace-missing": { ofAgent: missingNamespaceSteps },
  "namespace-terminating": {
    ofAgent: ({ deployment }, parts) => [{ ...terminatingStep(parts), context: kubeContextOf(deployment) }],
  },

  "cluster-key-missing": { ofBundle: (_, parts) => clusterKeySteps(parts) },
  "fleet-policy": {
    ofOrigin: ({ origin: { ref } }) => [
      ...policySteps(ref),
      { note: `Change the ${ref.kind} to fit:`, kubectl: ["edit", fleetTarget(ref)] },
    ],
    ofBundle: (owner, { setting }) => [
      ...policySteps(owner.group.ref),
      setting === "serviceAccount"
        ? settingStep(owner, "To use an account that it allows", { serviceAccount: "ACCOUNT" })
        : authorStep(owner, "Change that setting to fit"),
    ],
  },
  "no-resources": {
    ofOrigin: ({ origin: { ref } }) => [
      {
        note: "Name the paths that hold its Bundles. Fleet uninstalls the Bundles of any path that you leave out:",
        kubectl: ["edit", fleetTarget(ref)],
      },
    ],
  },
  "revision-missing": { ofOrigin: revisionSteps },
  "chart-version": { ofOrigin: versionSteps },
  login: { ofOrigin: loginSteps },
  "ssh-key": { ofOrigin: loginSteps },
  "repository-missing": { ofOrigin: loginSteps },
  "login-kind": { ofOrigin: loginKindSteps },
  certificate: { ofOrigin: certificateSteps },
  "host-key": { ofOrigin: hostKeySteps },
};
