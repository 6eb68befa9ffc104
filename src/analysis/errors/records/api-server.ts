// What the API server refuses, whoever sends the request.

import { type ErrorRecord, withNames } from "../record.ts";

/** The types of k8s.io/apimachinery/pkg/util/validation/field. */
const FIELD_PROBLEMS: Record<string, string> = {
  "Required value": "is required",
  Forbidden: "may not have this value",
  "Duplicate value": "has a value twice",
  "Too long": "is too long",
};

/** A path as server-side apply prints it, such as `.spec.containers[name="web"].image`. */
const APPLIED_PATH = '\\.(?:[\\w./-]|\\[(?:\\w+="?[\\w./-]*"?,?){1,9}\\]|\\[\\d{1,4}\\]){1,300}';

export const API_SERVER_ERRORS = {
  conflict: {
    pattern: new RegExp(
      `Apply failed with \\d+ conflicts?(?:: conflicts? with "(?<manager>[\\w./-]{1,128})"[^:]{0,400}(?::\\d\\d:\\d\\dZ)?:\\s(?:- )?(?<field>${APPLIED_PATH}))?`,
    ),
    words: ({ manager, field }, object) =>
      manager
        ? `the field manager ${manager} owns ${field} of ${object}`
        : "another field manager owns a field",
    canPassByItself: false,
    rank: "cause",
    sample:
      'conflict occurred while applying object apps/settings /v1, Kind=ConfigMap: Apply failed with 1 conflict: conflict with "kubectl-edit" using v1: .data.mode',
  },
  immutable: {
    pattern:
      /\bis immutable|Forbidden: (?:pod )?updates (?:to|may not)|may not change once set|cannot change roleRef/,
    words: ({ field }, object) =>
      `${field ? `the field ${field}` : "a field"} of ${object} cannot be changed`,
    canPassByItself: false,
    rank: "cause",
    isOfField: true,
    sample:
      'server-side apply failed for object apps/migrate batch/v1, Kind=Job: Job.batch "migrate" is invalid: spec.template: Invalid value: {"Spec":{"Containers":[{"Name":"main"}]}}: field is immutable',
  },
  "unknown-field": {
    pattern: new RegExp(
      `(?<!Kustomization: json: )unknown field "(?<field>[\\w.\\[\\]/-]{1,300})"|(?<![^\\s])(?<field>${APPLIED_PATH}): field not declared in schema`,
    ),
    words: ({ field, name }, object) => `there is no field ${field}${name ? ` in ${object}` : ""}`,
    canPassByItself: false,
    rank: "cause",
    isOfField: true,
    sample:
      "server-side apply failed for object apps/web apps/v1, Kind=Deployment: failed to create typed patch object (apps/web; apps/v1, Kind=Deployment): .spec.replicaz: field not declared in schema",
  },
  "wrong-type": {
    pattern: new RegExp(
      `(?<![^\\s])(?<field>${APPLIED_PATH}): expected (?<type>string|numeric|boolean|list|map)\\b`,
    ),
    words: ({ field, type }, object) =>
      `the field ${field} of ${object} must be ${type === "numeric" ? "a number" : `a ${type}`}`,
    canPassByItself: false,
    rank: "cause",
    sample:
      "server-side apply failed for object apps/login /v1, Kind=Secret: failed to create typed patch object (apps/login; /v1, Kind=Secret): .stringData.pin: expected string, got &value.valueUnstructured{Value:48392011}",
  },
  "invalid-field": {
    pattern:
      /: (?<problem>(?:Invalid|Required|Unsupported|Duplicate) value|Forbidden|Not found|Too long|Too many)\b(?<= is invalid: .{0,640})|error validating data/,
    words: ({ field, problem = "" }, object) =>
      field
        ? `the field ${field} of ${object} ${FIELD_PROBLEMS[problem] ?? "is not valid"}`
        : `${object} is not valid`,
    canPassByItself: false,
    rank: "fallback",
    isOfField: true,
    needsText: true,
    sample:
      'server-side apply failed for object apps/web apps/v1, Kind=Deployment: Deployment.apps "web" is invalid: spec.template.spec.containers[0].image: Required value',
  },

  "too-large": {
    pattern:
      /etcdserver: request is too large|Request entity too large|trying to send message larger than max/,
    words: () => "it is too large for etcd",
    canPassByItself: false,
    rank: "cause",
    sample: "etcdserver: request is too large",
  },

  "webhook-down": {
    pattern: /failed calling webhook "(?<webhook>[\w.-]{1,253})"/,
    words: ({ webhook }) => `webhook ${webhook} does not answer`,
    canPassByItself: true,
    rank: "cause",
    sample:
      'failed to create resource: Internal error occurred: failed calling webhook "policy.example.com": failed to call webhook: Post "https://policy.policy.svc:443/validate?timeout=10s": context deadline exceeded',
  },
  "webhook-denied": {
    pattern: /admission webhook "(?<webhook>[\w.-]{1,253})" denied/,
    words: ({ webhook }, object) => `webhook ${webhook} denies ${object}`,
    canPassByItself: true,
    rank: "cause",
    sample:
      'server-side apply failed for object apps/web apps/v1, Kind=Deployment: admission webhook "policy.example.com" denied the request: a team label is required',
  },
  "admission-policy": {
    pattern: /ValidatingAdmissionPolicy '(?<policy>[\w.-]{1,253})'(?: with binding '[\w.-]{1,253}')? denied/,
    words: ({ policy }, object) => `ValidatingAdmissionPolicy ${policy} denies ${object}`,
    canPassByItself: true,
    rank: "cause",
    sample:
      "server-side apply failed for object apps/web apps/v1, Kind=Deployment: deployments.apps \"web\" is forbidden: ValidatingAdmissionPolicy 'replicas' with binding 'replicas' denied request: failed expression: object.spec.replicas <= 5",
  },
  "pod-security": {
    pattern: /violates PodSecurity "(?<level>privileged|baseline|restricted)/,
    words: ({ level }) => `it violates the Pod Security level ${level}`,
    canPassByItself: true,
    rank: "cause",
    sample: 'pods "web" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true',
  },
  quota: {
    pattern: withNames(/exceeded quota: (?<quota>NAME)/),
    words: ({ quota }) => `quota ${quota} is used up`,
    canPassByItself: true,
    rank: "cause",
    sample:
      'server-side apply failed for object apps/settings /v1, Kind=ConfigMap: configmaps "settings" is forbidden: exceeded quota: objects, requested: count/configmaps=1, used: count/configmaps=1, limited: count/configmaps=1',
  },
  forbidden: {
    pattern: withNames(
      /User "system:serviceaccount:(?<accountNamespace>NAMESPACE):(?<account>NAME)" cannot (?<verb>[a-z]{1,20}) resource "(?<resource>[a-z\d/-]{1,127})" in API group "(?<resourceGroup>[a-z\d.-]{0,253})" (?:in the namespace "(?<scope>NAMESPACE)"|at the cluster scope(?<scope>))/,
    ),
    words: ({ accountNamespace, account, verb, resource, scope }) =>
      `ServiceAccount ${accountNamespace}/${account} may not ${verb} ${resource} ${scope ? `in namespace ${scope}` : "at the cluster scope"}`,
    canPassByItself: true,
    rank: "cause",
    sample:
      'unable to continue with install: could not get information about the resource Role "reader" in namespace "apps": roles.rbac.authorization.k8s.io "reader" is forbidden: User "system:serviceaccount:cattle-fleet-system:tenant" cannot get resource "roles" in API group "rbac.authorization.k8s.io" in the namespace "apps"',
  },

  "secret-missing": {
    pattern: withNames(/\b[Ss]ecrets? "(?<secret>NAME)" not found/),
    words: ({ secret }) => `Secret ${secret} is missing`,
    canPassByItself: true,
    rank: "cause",
    sample: 'secrets "db-values" not found',
  },
  "configmap-missing": {
    pattern: withNames(/\b(?:configmaps?|ConfigMap) "(?<configMap>NAME)" not found/),
    words: ({ configMap }) => `ConfigMap ${configMap} is missing`,
    canPassByItself: true,
    rank: "cause",
    sample: 'configmaps "site-values" not found',
  },
  "account-missing": {
    pattern: withNames(
      /(?:service account (?<accountNamespace>NAMESPACE)\/NAME: )?\b(?:serviceaccounts?|ServiceAccount) "(?<account>NAME)" not found/,
    ),
    words: ({ account }) => `ServiceAccount ${account} is missing`,
    canPassByItself: true,
    rank: "cause",
    sample:
      'looking up service account cattle-fleet-local-system/deployer: ServiceAccount "deployer" not found',
  },
  "namespace-missing": {
    pattern: withNames(/\b[Nn]amespaces? "(?<missing>NAMESPACE)" not found/),
    words: ({ missing }) => `namespace ${missing} is missing`,
    canPassByItself: true,
    rank: "cause",
    sample:
      'server-side apply failed for object billing/settings /v1, Kind=ConfigMap: namespaces "billing" not found',
  },
  "namespace-terminating": {
    pattern: withNames(/in namespace (?<terminating>NAMESPACE) because it is being terminated/),
    words: ({ terminating }) => `namespace ${terminating} is being deleted`,
    canPassByItself: true,
    rank: "cause",
    sample:
      'create: failed to create: secrets "sh.helm.release.v1.web.v1" is forbidden: unable to create new content in namespace apps because it is being terminated',
  },
} satisfies Record<string, ErrorRecord>;
