// The errors of Helm's install and upgrade: pkg/action and pkg/kube, in Helm 3 and Helm 4.

import { type ErrorRecord, withNames } from "../record.ts";

const HOOK = "(?:failed (?<hook>p(?:re|ost)-install)|(?<hook>p(?:re|ost)-upgrade) hooks failed)";
/** A request that times out ends in the same words as Helm's wait, but names its URL or its server before them. */
const WAIT =
  '(?:timed out waiting for the condition|timeout waiting for: |failed early due to stalled resources|(?<!(?:Get|Post|Put|Patch|Delete|Head) "[^"]{0,600}": |desc = |Timeout: .{0,80})context deadline exceeded)';

export const HELM_ERRORS = {
  lock: {
    pattern: /another operation \S{1,40} is in progress/,
    words: () => "a revision of the release is still pending",
    canPassByItself: true,
    rank: "cause",
    sample: "another operation (install/upgrade/rollback) is in progress",
  },
  "none-deployed": {
    pattern: withNames(/"(?<release>NAME)" has no deployed releases/),
    words: ({ release }) => `release ${release} has a history, and no deployed revision`,
    canPassByItself: true,
    rank: "cause",
    sample: '"web" has no deployed releases',
  },
  "not-owned": {
    pattern: /exists and cannot be imported|invalid ownership metadata/,
    words: (_, object) => `${object} exists`,
    canPassByItself: false,
    rank: "cause",
    sample:
      'unable to continue with install: ConfigMap "settings" in namespace "apps" exists and cannot be imported into the current release: invalid ownership metadata; label validation error: missing key "app.kubernetes.io/managed-by": must be set to "Helm"',
  },
  "kind-missing": {
    pattern: /no matches for kind "(?<missingKind>\w{1,63})"/,
    words: ({ missingKind }) => `the cluster has no kind ${missingKind}`,
    canPassByItself: true,
    rank: "cause",
    sample:
      'error while running post render on files: no matches for kind "Certificate" in version "cert-manager.io/v1"',
  },
  "cluster-unreachable": {
    pattern: /kubernetes cluster unreachable/i,
    words: () => "the API server does not answer Helm",
    canPassByItself: true,
    rank: "cause",
    sample:
      'cluster reachability check failed: kubernetes cluster unreachable: Get "https://10.43.0.1:443/version": context deadline exceeded',
  },
  "hook-timeout": {
    pattern: new RegExp(`${HOOK}[^]{0,600}?${WAIT}`),
    words: ({ hook }) => `a ${hook} hook had not finished`,
    canPassByItself: true,
    rank: "stage",
    sample:
      "pre-upgrade hooks failed: resource Job/apps/migrate not ready. status: InProgress, message: Job in progress\ncontext deadline exceeded",
  },
  "hook-failed": {
    pattern: new RegExp(`${HOOK}(?![^]{0,600}?${WAIT})`),
    words: ({ hook, name }, object) => `a ${hook} hook failed${name ? ` on ${object}` : ""}`,
    canPassByItself: true,
    rank: "stage",
    sample:
      "pre-upgrade hooks failed: resource Job/apps/migrate not ready. status: Failed, message: Job Failed. failed: 1/1",
  },
  "wait-timeout": {
    pattern: new RegExp(WAIT),
    words: ({ name }, object) => (name ? `${object} was not ready in time` : "the time to wait ran out"),
    canPassByItself: true,
    rank: "stage",
    sample:
      "resource Deployment/apps/web not ready. status: InProgress, message: Available: 0/1\ncontext deadline exceeded",
  },
} satisfies Record<string, ErrorRecord>;
