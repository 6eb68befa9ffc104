// The errors of Git, chart repositories, Helm, Fleet and the API server that we can name, in the order in which they
// are said. Words with a `$1` name a part of the message, and are looked for only before its free text.

import { isFunctionName } from "#gotemplate/function-names.ts";

/** Fleet gives a values template these maps, so a key under one was written as a template, and is no value. */
export const CONTEXT_KEY = /^\.Cluster(?:Labels|Annotations|Values)(?:\.\w{1,253}){1,20}$/;

type Words = string | ((group: string) => string);

const ERRORS = {
  state: [
    /(?:^|; )(NotReady|Modified|WaitApplied|OutOfSync|Pending)\(\d+\) \[(Cluster|Bundle) ([a-z\d./-]{1,317})/,
    "$2 $3 is $1",
  ],
  "failed-on": [/(?:^|; )ErrApplied\(\d+\) \[(Cluster|Bundle) ([a-z\d./-]{1,317})/, "$1 $2 is ErrApplied"],
  conflict: [
    /applying object \/?([\w.:/-]{1,317}) \S{0,320}, Kind=(\w{1,63}): Apply failed with \d+ conflicts?: conflicts? with "([\w./-]{1,128})"[^:]{0,400}(?::\d\d:\d\dZ)?:\s(?:- )?(\.(?:[\w./-]|\[(?:\w+="?[\w./-]*"?,?)+\]){1,300})/,
    "the field manager $3 owns $4 of $2 $1",
  ],
  lock: [/another operation \S{1,40} is in progress/, "a revision of the release is still pending"],
  "none-deployed": [
    /"([a-z\d.-]{1,53})" has no deployed releases/,
    "release $1 has a history, and no deployed revision",
  ],
  resource: [
    /(?:^|\]; )([a-z]{1,63})\.[a-z\d.]{1,253} ([a-z\d.:/-]{1,317}) (?:\[|modified|missing|extra|is not owned)/,
    "see $1 $2",
  ],

  // Where it happened.
  path: [/(?:failed reading resources for|checking for bundle in path) "([\w./-]{1,200})"/, "in the path $1"],
  "values-file": [/reading values file: ([\w./-]{1,200}): /, "in $1"],
  chart: [/ repo=\S* chart=([\w.-]{1,100}) version=/, "fetching the chart $1"],
  server: [
    /(?:(?:Get|Post|Head|downloading|chart from) \\?"| repo=|helm repo from )(?:https?|oci):\/\/(?:[^\s/@"]{1,300}@)?([a-z\d.-]{1,253}(?::\d{1,5})?)(?=[\s/",]|$)(?![^\s"]{0,600}@)/,
    "at $1",
  ],
  template: [
    /(?:template: |error at \(|error in \(|error on |parsing |install: |upgrade: |^)([\w-]{1,63}\/(?:charts\/[\w-]{1,63}\/)?templates\/[\w./-]{1,200}(?::\d+)?)/,
    "in $1",
  ],
  invalid: [
    /\b([A-Z]\w{1,62})(?:\.[a-z\d.]{1,253})? "([\w.:-]{1,253})" is invalid: /,
    "the API server refuses $1 $2",
  ],

  // What a deployment lacks.
  "secret-missing": [/\bsecrets? \\?"([a-z\d.-]{1,253})\\?" not found/i, "Secret $1 is missing"],
  "configmap-missing": [/\bconfigmaps? \\?"([a-z\d.-]{1,253})\\?" not found/i, "ConfigMap $1 is missing"],
  "source-key-missing": [
    /key ([\w.-]{1,253}) is missing from (configmap|secret) ([a-z\d-]{1,63})\/([a-z\d.-]{1,253}),/,
    "$2 $3/$4 has no key $1",
  ],
  "namespace-missing": [/\bnamespaces? "([a-z\d-]{1,63})" not found/i, "namespace $1 is missing"],
  "namespace-terminating": [
    /in namespace ([a-z\d-]{1,63}) because it is being terminated/,
    "namespace $1 is being deleted",
  ],
  "account-missing": [/\bserviceaccounts? "([a-z\d.-]{1,253})" not found/i, "ServiceAccount $1 is missing"],
  "kind-missing": [/no matches for kind "(\w{1,63})"/, "the cluster has no kind $1"],

  // Templates. A password that happens to hold `${` makes a key or a function of what follows.
  "cluster-key-missing": [
    /at <(\.Cluster(?:Labels|Annotations|Values)(?:\.\w{1,253}){1,20})>: map has no entry for key/,
    "the key $1 is not set",
  ],
  "key-missing": [
    /at <(?!\.Cluster(?:Labels|Annotations|Values)[\w.]{1,600}>)[^>]{1,600}>: map has no entry for key/,
    "a key is not set",
  ],
  "function-missing": [
    /function "([^"]{1,600})" not defined/,
    (name) => (isFunctionName(name) ? `the function ${name} does not exist` : "a function does not exist"),
  ],

  // What Helm, Fleet or the API server refuses.
  "not-owned": [
    /(\w{1,63}) "([\w.:-]{1,253})" in namespace "([a-z\d-]{0,63})" exists and cannot be imported/,
    "$1 $2 exists",
  ],
  "cluster-scoped": [
    /invalid cluster scoped object \[name=([\w.:-]{1,253}) kind=(\w{1,63}) /,
    "$2 $1 is cluster-scoped, which targetNamespace or namespace forbids",
  ],
  immutable: [/field is immutable|spec is immutable|Forbidden: updates to/, "a field cannot be changed"],
  "kube-version": [/chart requires kubeVersion/, "the chart's kubeVersion excludes this cluster"],
  "hook-failed": [
    /failed (p(?:re|ost)-(?:install|upgrade))\b|\b(p(?:re|ost)-upgrade) hooks failed/,
    "a $1$2 hook failed",
  ],
  "pod-security": [
    /violates PodSecurity \\?"(privileged|baseline|restricted)/,
    "it violates the Pod Security level $1",
  ],
  "webhook-denied": [/admission webhook "([\w.-]{1,253})" denied/, "webhook $1 denies it"],
  "admission-policy": [
    /ValidatingAdmissionPolicy '([\w.-]{1,253})'(?: with binding '[\w.-]{1,253}')? denied/,
    "ValidatingAdmissionPolicy $1 denies it",
  ],
  "webhook-down": [/failed calling webhook "([\w.-]{1,253})"/, "webhook $1 does not answer"],
  quota: [/exceeded quota: ([a-z\d.-]{1,253})/, "quota $1 is used up"],
  forbidden: [
    /User "system:serviceaccount:([a-z\d-]{1,63}:[a-z\d.-]{1,253})" cannot ([a-z]{1,20}) resource "([a-z/]{1,63})"/,
    "ServiceAccount $1 may not $2 $3",
  ],
  "fleet-policy": [
    /\bdisallowed (serviceAccount|targetNamespace|clientSecretName|helmSecretName|repo|helm repo|helm chart) |(serviceAccount) is required by Policy|empty (targetNamespace) denied/,
    "the workspace's Policy or GitRepoRestriction does not allow its $1$2$3",
  ],

  // Git and chart repositories.
  "no-resources": [
    /no resources? found (?:at the following paths )?to deploy/,
    "its paths hold nothing to deploy",
  ],
  "chart-version": [
    /no chart version found|no chart name found|improper constraint/,
    "no chart version fits",
  ],
  login: [
    /authentication required|unable to authenticate|Unauthorized|authorization failed|(?:error code:|status(?: code:?)?) 40[13]\b/i,
    "the login is refused",
  ],
  "login-kind": [/invalid auth method/, "its Secret's type does not suit the URL"],
  "ssh-key": [
    /SSH private key file is required|SSH agent requested|ssh: no key found|private key is passphrase protected/,
    "it has no SSH key that it can use",
  ],
  "repository-missing": [/repository (?:"[^"]{1,300}" )?not found/i, "the repository is not found"],
  "revision-missing": [
    /reference not found|couldn't find remote ref|commit not found for (?:branch|revision)/i,
    "the branch or revision is not found",
  ],
  certificate: [/x509: /, "the server's certificate is not trusted"],
  "host-key": [/knownhosts: |no known_hosts data was found/, "the server's host key is not trusted"],
  "no-such-host": [/no such host/, "the host name does not resolve"],
  connection: [/connection (refused|reset)/, "connection $1"],
  "http-status": [/(?:status code:?|error code:|unexpected status) ([1-5]\d\d)\b/, "HTTP status $1"],
  timeout: [/i\/o timeout|context deadline exceeded|Timeout exceeded/, "a request timed out"],

  // Pods.
  taint: [
    /untolerated taint(?:\(s\))? \{([\w./-]{1,317})|had taint \{([\w./-]{1,317})/,
    "the taint $1$2 is not tolerated",
  ],
  "some-taint": [/untolerated taint\(s\)(?! \{)/, "a taint is not tolerated"],
  insufficient: [/\d Insufficient ([\w./-]{0,62}\w)/, "no node has enough $1"],
  affinity: [/didn't match Pod's node affinity/, "no node matches its selector or affinity"],
  // Any other `@` may follow a login.
  image: [
    /pull(?:ing)? (?:and unpack )?image \\?"([\w./:-]{1,300}(?:@sha256:[\da-f]{64})?)\\?"/,
    "the image $1 cannot be pulled",
  ],
  container: [
    /\b(CrashLoopBackOff|ImagePullBackOff|ErrImagePull|CreateContainerConfigError|OOMKilled)\b/,
    "$1",
  ],
  replicas: [/\b(Available|Ready|Updated|Replicas): (\d{1,6}\/\d{1,6})/, "$1: $2"],
  "progress-deadline": [
    /progress deadline exceeded|ProgressDeadlineExceeded/i,
    "its progress deadline has passed",
  ],
} satisfies Record<string, [RegExp, Words]>;

export type KnownError = keyof typeof ERRORS;

export const KNOWN_ERRORS: { name: KnownError; pattern: RegExp; words: Words }[] = Object.entries(ERRORS).map(
  ([name, [pattern, words]]) => ({ name: name as KnownError, pattern, words }),
);

/** These say where it went wrong, and not what. */
export const PLACES: Set<KnownError> = new Set([
  "failed-on",
  "path",
  "values-file",
  "chart",
  "server",
  "template",
  "invalid",
]);
