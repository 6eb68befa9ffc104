// The errors of Fleet's own controller and agent.

import { isFunctionName } from "#gotemplate/function-names.ts";
import { type ErrorRecord, withNames } from "../record.ts";

export const FLEET_ERRORS = {
  state: {
    pattern:
      /(?:^|; )(?<state>NotReady|Modified|WaitApplied|OutOfSync|Pending)\(\d+\) \[(?<subject>(?:Cluster|Bundle) [a-z\d./-]{1,317})/,
    words: ({ subject, state }) => `${subject} is ${state}`,
    canPassByItself: true,
    rank: "cause",
    sample: "OutOfSync(1) [Cluster fleet-default/edge-1]",
  },
  resource: {
    pattern:
      /(?:^|\]; )(?<type>[a-z]{1,63})\.[a-z\d.]{1,253} (?<id>[a-z\d.:/-]{1,317}) (?:\[|modified|missing|extra|is not owned)/,
    words: ({ type, id }) => `see ${type} ${id}`,
    canPassByItself: true,
    rank: "stage",
    sample: "configmap.v1 apps/settings missing",
  },
  "hash-mismatch": {
    pattern: /hash mismatch between secret and bundledeployment/,
    words: () => "an options Secret does not fit its hash",
    canPassByItself: true,
    rank: "cause",
    sample:
      "retrying, hash mismatch between secret and bundledeployment: actual 2fee7f76 != expected c2ba08d3",
  },
  "options-secret-missing": {
    pattern: withNames(/failed to get options secret for bundledeployment (?<deployment>NAMESPACE\/NAME)/),
    words: ({ deployment }) => `the options Secret of ${deployment} is missing`,
    canPassByItself: true,
    rank: "cause",
    sample:
      'targeting error: failed to get options secret for bundledeployment cluster-a/web, this is likely temporary: secrets "web" not found',
  },
  dependency: {
    pattern: /^dependent bundle\(s\) are not ready|^list bundledeployments: no bundles matching/,
    words: () => "a Bundle that it depends on is missing or not ready",
    canPassByItself: true,
    rank: "cause",
    sample: "dependent bundle(s) are not ready: [database]",
  },
  "content-missing": {
    pattern: /\bcontents?(?:\.fleet\.cattle\.io)? "[^"]{0,253}" not found/i,
    words: () => "the Content with the Bundle's files is missing",
    canPassByItself: true,
    rank: "cause",
    sample: 'contents.fleet.cattle.io "s-5a8f3c" not found',
  },
  "content-checksum": {
    pattern: /^content does not match hash/,
    canPassByItself: false,
    rank: "cause",
    sample: "content does not match hash got aa1589f5, expected 6453c219",
  },
  "cluster-scoped": {
    pattern: /invalid cluster scoped object \[name=(?<name>[\w.:-]{1,253}) kind=(?<kind>\w{1,63}) /,
    words: (_, object) => `${object} is cluster-scoped, which targetNamespace or namespace forbids`,
    canPassByItself: false,
    rank: "cause",
    sample:
      "error while running post render on files: invalid cluster scoped object [name=reader kind=ClusterRole apiVersion=rbac.authorization.k8s.io/v1] found. Your config uses targetNamespace or namespace and thus forbids cluster-scoped resources.",
  },
  "namespace-labels-forbidden": {
    pattern: withNames(
      /service account is not allowed to (?:get|update) namespace "(?<labelled>NAMESPACE)";.{0,600}? User "system:serviceaccount:(?<accountNamespace>NAMESPACE):(?<account>NAME)"/,
    ),
    words: ({ labelled }) => `it cannot set the labels or annotations of namespace ${labelled}`,
    canPassByItself: false,
    rank: "cause",
    sample: `not installed: the deployment's service account is not allowed to get namespace "apps"; grant it 'get' on this namespace (scoped via resourceNames) or remove namespaceLabels/namespaceAnnotations: namespaces "apps" is forbidden: User "system:serviceaccount:cattle-fleet-system:tenant" cannot get resource "namespaces" in API group "" in the namespace "apps"`,
  },
  "source-key-missing": {
    pattern: withNames(
      /key (?<key>[\w.-]{1,253}) is missing from (?<sourceType>configmap|secret) (?<sourceNamespace>NAMESPACE)\/(?<source>NAME),/,
    ),
    words: ({ sourceType, sourceNamespace, source, key }) =>
      `${sourceType} ${sourceNamespace}/${source} has no key ${key}`,
    canPassByItself: true,
    rank: "cause",
    sample: "key prod.yaml is missing from secret data/db-values, can't use it in valuesFrom",
  },
  "fleet-policy": {
    pattern:
      /\bdisallowed (?<setting>serviceAccount|targetNamespace|clientSecretName|helmSecretName|repo|helm repo|helm chart) |(?<setting>serviceAccount) is required by Policy|empty (?<setting>targetNamespace) denied/,
    words: ({ setting }) => `the workspace's Policy or GitRepoRestriction does not allow its ${setting}`,
    canPassByItself: false,
    rank: "cause",
    sample: "disallowed serviceAccount admin: admin not in allowed set [deployer]",
  },
  "no-resources": {
    pattern: /no resources? found (?:at the following paths )?to deploy/,
    words: () => "its paths hold nothing to deploy",
    canPassByItself: true,
    rank: "cause",
    sample: "no resource found at the following paths to deploy: [north]",
  },

  // A password that happens to hold `${` makes a key or a function of what follows, so few of those are named.
  "cluster-key-missing": {
    pattern:
      /at <(?<key>\.Cluster(?:Labels|Annotations|Values)(?:\.\w{1,253}){1,20})>: map has no entry for key/,
    words: ({ key }) => `the key ${key} is not set`,
    canPassByItself: false,
    rank: "cause",
    sample:
      'targeting error: cluster edge-1 in namespace fleet-default: failed to render helm values template: template: values:1:23: executing "values" at <.ClusterLabels.zone>: map has no entry for key "zone"',
  },
  "key-missing": {
    pattern: />:\s+map has no entry for key/,
    words: () => "a key is not set",
    canPassByItself: false,
    rank: "fallback",
    sample: 'template: values:1:9: executing "values" at <.zone>: map has no entry for key "zone"',
  },
  "function-missing": {
    // `variable` is empty, and only says that the name is in capitals, like that of an environment variable.
    pattern: /function "(?:(?=[A-Z][A-Z\d_]*")(?<variable>)|)(?<unsafeFunction>[^"]{1,600})" not defined/,
    words: ({ unsafeFunction: name = "" }) =>
      isFunctionName(name) ? `the function ${name} does not exist` : "a function does not exist",
    canPassByItself: false,
    rank: "cause",
    sample: 'parse error at (web/templates/cm.yaml:4): function "toYml" not defined',
  },
  "no-server-given": {
    pattern: /invalid configuration: no configuration has been provided/,
    words: () => "it was given no address of a server",
    canPassByItself: false,
    rank: "cause",
    sample: "Failed to register agent: invalid configuration: no configuration has been provided",
  },
} satisfies Record<string, ErrorRecord>;
