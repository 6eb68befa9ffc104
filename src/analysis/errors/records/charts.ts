// The errors of rendering a chart or a manifest. Waiting cures none of them.

import type { ErrorRecord } from "../record.ts";

export const CHART_ERRORS = {
  "nil-pointer": {
    pattern:
      /at <\$?(?<key>\.(?:Values|Release|Chart|Capabilities)(?:\.\w{1,253}){1,20})>:\s+nil pointer evaluating/,
    words: ({ key }) => `a nil pointer at ${key}, because a key on that path is not set`,
    canPassByItself: false,
    rank: "cause",
    sample:
      'web/templates/cm.yaml:5:15\n  executing "web/templates/cm.yaml" at <.Values.tls.rejectUnauthorized>:\n    nil pointer evaluating interface {}.rejectUnauthorized',
  },
  "chart-fails": {
    pattern: /execution error at \(|error calling (?:fail|required):/,
    words: () => "the chart stops with its own message",
    canPassByItself: false,
    rank: "cause",
    needsText: true,
    sample: "execution error at (web/templates/cm.yaml:6:8): a host is required",
  },
  "values-schema": {
    pattern: /values don't meet the specifications/,
    canPassByItself: false,
    rank: "cause",
    needsText: true,
    sample:
      "values don't meet the specifications of the schema(s) in the following chart(s):\nweb:\n- at '': additional properties 'replicsa' not allowed\n",
  },
  kustomization: {
    pattern: /invalid Kustomization(?:: json: unknown field "(?<key>\w{1,63})")?/,
    words: ({ key }) =>
      key ? `kustomization.yaml has the unknown field ${key}` : "kustomization.yaml is not valid",
    canPassByItself: false,
    rank: "cause",
    sample: 'error while running post render on files: invalid Kustomization: json: unknown field "resource"',
  },
  "yaml-syntax": {
    pattern: /YAML parse error|MalformedYAMLError|error converting YAML|\byaml: /,
    canPassByItself: false,
    rank: "cause",
    needsText: true,
    sample:
      "error merging manifests: parsing web/templates/cm.yaml: MalformedYAMLError: yaml: line 7: mapping values are not allowed in this context",
  },
  "kube-version": {
    pattern: /chart requires kubeVersion/,
    words: () => "the chart's kubeVersion excludes this cluster",
    canPassByItself: false,
    rank: "cause",
    sample: "chart requires kubeVersion: >=1.40.0 which is incompatible with Kubernetes v1.34.3",
  },
  "template-failed": {
    pattern:
      /\b(?:parse|execution) error (?:at|in) \(|\btemplate: [^\s:]{1,300}:\d|\bexecuting "[^"]{1,300}" at </,
    canPassByItself: false,
    rank: "fallback",
    needsText: true,
    sample:
      'web/templates/cm.yaml:6:17\n  executing "web/templates/cm.yaml" at <.Values.hosts>:\n    range can\'t iterate over private',
  },
} satisfies Record<string, ErrorRecord>;
