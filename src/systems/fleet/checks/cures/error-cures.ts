// Fleet's cure for each known error, wherever Fleet reports it.

import { type ErrorCures, noneFor } from "#analysis/errors/catalogue.ts";
import { terminatingStep, WEBHOOKS_STEP } from "#analysis/errors/looks.ts";
import type { Parts } from "#analysis/errors/record.ts";
import { POD_ERRORS } from "#analysis/errors/records/pods.ts";
import type { Step } from "#analysis/step.ts";
import { targetFrom } from "#analysis/step-target.ts";
import { CONFIG_MAP, SECRET } from "#kube/objects.ts";
import { someOf } from "#support/words.ts";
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
import { forbiddenSteps, namespaceLabelSteps } from "./rights.ts";
import type { Troubled } from "./settings.ts";
import { authorStep, fleetTarget, type Owner, settingStep } from "./settings.ts";
import { clusterScopeSteps } from "./target-namespace.ts";
import { clusterKeySteps, shellVariableSteps } from "./templates.ts";
import { followed, hookSteps, longerTimeoutStep, unreadySteps } from "./waits.ts";
import { stepsOn, unreadyWalksOf } from "./workloads.ts";

export type ErrorCure = {
  /** The first words of the finding, where an agent reports the error. */
  headline?: string;
  /** The stall's cause, if it is not `helm-error`. */
  cause?: keyof typeof STALL_CAUSES;
  /** Another try would only fail on the same files again, so neither a redeploy nor a sync is offered. */
  needsCommit?: boolean;
  /** The steps where an agent reports the error. */
  ofAgent?(troubled: Troubled, parts: Parts): Step[];
  /** The steps where a GitRepo or a HelmOp reports it. */
  ofOrigin?(fetching: Fetching, parts: Parts): Step[];
  /** The steps where the controller reports it on a Bundle. */
  ofBundle?(owner: Owner, parts: Parts): Step[];
};

const REFUSED = "The cluster refuses the release";

function inFiles(task: (file: string) => string): ErrorCure {
  return {
    headline: "The release's files do not render",
    needsCommit: true,
    ofAgent: (troubled, { template = "the file" }) => [authorStep(troubled, task(template))],
  };
}

const IN_TEMPLATE: ErrorCure = inFiles((file) => `Correct ${file}, or the values that it reads`);

const IN_FIELD: ErrorCure = {
  headline: REFUSED,
  ofAgent: (troubled, { field }) => [
    authorStep(troubled, `Correct ${field ? `the field ${field}` : "the object"}`),
  ],
};

/** Fleet passes the files of a Bundle without a chart on as they are, so Helm's syntax in one is broken YAML. */
function yamlSteps(troubled: Troubled, { template }: Parts): Step[] {
  const unrendered = troubled.group.bundle?.files?.unrendered ?? [];
  const task =
    unrendered.length > 0 && !template
      ? `The Bundle has no Chart.yaml, so nothing renders the {{ }} in ${someOf(unrendered)}. Add a Chart.yaml, and move the templated files into templates/`
      : `Correct the YAML of ${template ?? "the file"}`;
  return [authorStep(troubled, task)];
}

function denied(kinds: string): ErrorCure {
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

export const ERROR_CURES: ErrorCures<ErrorCure> = {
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
  // It is in the log of an agent, whose own steps cover it.
  "no-server-given": "none",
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
      onCluster(deployment, "Check that the cluster's API server is healthy:", [
        "get",
        "--raw=/readyz?verbose",
      ]),
    ],
  },
  "hook-failed": { ofAgent: (troubled, parts) => followed(troubled, hookSteps(troubled, parts)) },
  "hook-timeout": {
    headline: "Helm timed out waiting for the release",
    ofAgent: (troubled, parts) =>
      followed(troubled, [...hookSteps(troubled, parts), longerTimeoutStep(troubled)]),
  },
  "wait-timeout": {
    headline: "Helm timed out waiting for the release",
    ofAgent: (troubled, parts) =>
      followed(troubled, [...unreadySteps(troubled, parts), longerTimeoutStep(troubled)]),
  },

  "nil-pointer": inFiles(
    (file) => `Set that key in the values, or change ${file} so that it works without the key`,
  ),
  "chart-fails": IN_TEMPLATE,
  "template-failed": IN_TEMPLATE,
  "key-missing": IN_TEMPLATE,
  "function-missing": { ...IN_TEMPLATE, ofBundle: shellVariableSteps },
  "yaml-syntax": { ...IN_TEMPLATE, ofAgent: yamlSteps },
  kustomization: {
    ...inFiles(() => "Correct the kustomization.yaml"),
    headline: "Kustomize cannot read the Bundle's kustomization",
  },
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
    ofAgent: ({ deployment }) => {
      const context = kubeContextOf(deployment);
      const steps = stepsOn(context, unreadyWalksOf(deployment)[0]);
      return steps.length > 0 ? steps : [{ ...WEBHOOKS_STEP, context }];
    },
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
      { note: `Change the ${ref.kind} to what is allowed:`, kubectl: ["edit", fleetTarget(ref)] },
    ],
    ofBundle: (owner, { setting }) => [
      ...policySteps(owner.group.ref),
      setting === "serviceAccount"
        ? settingStep(owner, "To use an account that it allows", { serviceAccount: "ACCOUNT" })
        : authorStep(owner, "Change that setting to a value that is allowed"),
    ],
  },
  "no-resources": {
    needsCommit: true,
    ofOrigin: ({ origin: { ref } }) => [
      {
        note: "Name the paths that hold its Bundles. Fleet uninstalls the Bundles of any path that you leave out:",
        kubectl: ["edit", fleetTarget(ref)],
      },
    ],
  },
  "too-large": {
    needsCommit: true,
    ofAgent: (troubled) => [
      authorStep(
        troubled,
        "Helm keeps a whole release in one Secret of 1 MiB. Split the Bundle, or move its CRDs into another",
      ),
    ],
    ofOrigin: () => [
      {
        note: "A Bundle holds all the files of its folder, and must fit into about 1 MiB when packed. List the files that it does not need in a .fleetignore, or split it into folders with a fleet.yaml each, and commit that. A large chart can be a HelmOp instead.",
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
