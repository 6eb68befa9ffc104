// A controller's message can quote values, so it is never passed on. Only the names and known reasons in it are.
import { isFunctionName } from "#gotemplate/function-names.ts";
import { Sensitive } from "./sensitive.ts";

/** Kubernetes cuts a condition's message at 32 KiB; Fleet's own have no limit. */
const LONGEST_READ = 32 * 1024;
const MOST_REASONS = 4;

/** After one of these come values, or the words of a chart or a webhook, which can look like anything. */
const FREE_TEXT = new RegExp(
  [
    "as helm values: ",
    "execution error at \\([^)]*\\): ",
    "error calling \\w+: ",
    "(?:Invalid|Unsupported|Duplicate) value: ",
    "denied (?:the )?request: ",
    "error (?:converting YAML|unmarshaling|unmarshalling)",
    "\\byaml: ",
    "don't meet the specifications",
    "cannot unmarshal ",
    "invalid type for ",
    "expected \\w+, got ",
    " (?:with|to) patch: ",
    " modified \\{",
    // A syntax error in a template quotes the text that it met.
    "template: [^\\s:]+:\\d+: (?!function )",
  ].join("|"),
);

/** Fleet gives a values template these maps, so a key under one was written as a template, and is no value. */
export const CONTEXT_KEY = /^\.Cluster(?:Labels|Annotations|Values)(?:\.\w{1,253}){1,20}$/;

type Words = string | ((...groups: string[]) => string);

/** Words that name a part of the message are looked for only before its free text. */
const REASONS: [RegExp, Words][] = [
  [
    /(?:^|; )(NotReady|Modified|ErrApplied|WaitApplied|OutOfSync|Pending)\(\d+\) \[(Cluster|Bundle) ([a-z\d./-]{1,317})/,
    "$2 $3 is $1",
  ],
  [
    /applying object ([\w.:/-]{1,317}) \S{0,320}, Kind=(\w{1,63}): Apply failed with \d+ conflicts?: conflicts? with "([\w./-]{1,128})"[^:]{0,400}(?::\d\d:\d\dZ)?:\s(?:- )?(\.(?:[\w./-]|\[(?:\w+="?[\w./-]*"?,?)+\]){1,300})/,
    (object, kind, manager, field) =>
      `the field manager ${manager} owns ${field} of ${kind} ${object.replace(/^\//, "")}`,
  ],
  [/: another operation \S{1,40} is in progress\]/, "Helm holds a lock"],
  [
    /(?:^|\]; )([a-z]{1,63})\.[a-z\d.]{1,253} ([a-z\d.:/-]{1,317}) (?:\[|modified|missing|extra|is not owned)/,
    "see $1 $2",
  ],
  [/violates PodSecurity \\?"(privileged|baseline|restricted)/, "it violates the Pod Security level $1"],
  [/\bsecrets? \\?"([a-z\d.-]{1,253})\\?" not found/i, "Secret $1 is missing"],
  [/\bconfigmaps? \\?"([a-z\d.-]{1,253})\\?" not found/i, "ConfigMap $1 is missing"],
  [/\bnamespaces? "([a-z\d-]{1,63})" not found/i, "namespace $1 is missing"],
  [/\bserviceaccounts? "([a-z\d.-]{1,253})" not found/i, "ServiceAccount $1 is missing"],
  // A password that happens to hold `${` makes a key or a function of what follows.
  [
    /at <([^>]{1,600})>: map has no entry for key/,
    (path) => (CONTEXT_KEY.test(path) ? `the key ${path} is not set` : "a key is not set"),
  ],
  [
    /function "([^"]{1,600})" not defined/,
    (name) => (isFunctionName(name) ? `the function ${name} does not exist` : "a function does not exist"),
  ],
  [
    /(?:template: |error at \(|error in \(|error on |parsing |install: |upgrade: |^)([\w-]{1,63}\/(?:charts\/[\w-]{1,63}\/)?templates\/[\w./-]{1,200}(?::\d+)?)/,
    "in $1",
  ],
  [/no matches for kind "(\w{1,63})"/, "the cluster has no kind $1"],
  [
    /(\w{1,63}) "([\w.:-]{1,253})" in namespace "[a-z\d-]{0,63}" exists and cannot be imported/,
    "$1 $2 exists",
  ],
  [/admission webhook "([\w.-]{1,253})" denied/, "webhook $1 denies it"],
  [/failed calling webhook "([\w.-]{1,253})"/, "webhook $1 does not answer"],
  [/exceeded quota: ([a-z\d.-]{1,253})/, "quota $1 is used up"],
  [/field is immutable|spec is immutable|Forbidden: updates to/, "a field cannot be changed"],
  [/no chart version found|could not get a chart version/, "no chart version fits"],
  [
    /authentication required|unable to authenticate|Unauthorized|authorization failed/i,
    "the login is refused",
  ],
  [/repository not found/i, "the repository is not found"],
  [
    /reference not found|couldn't find remote ref|commit not found for branch/i,
    "the branch or revision is not found",
  ],
  [/x509: |knownhosts: /, "the server's certificate or host key is not trusted"],
  [/no such host/, "the host name does not resolve"],
  [/connection (refused|reset)/, "connection $1"],
  [/status code: ([1-5]\d\d)\b/, "HTTP status $1"],
  [/i\/o timeout|context deadline exceeded|Timeout exceeded/, "a request timed out"],
  [
    /untolerated taint(?:\(s\))? \{([\w./-]{1,317})|had taint \{([\w./-]{1,317})/,
    "the taint $1$2 is not tolerated",
  ],
  [/untolerated taint\(s\)(?! \{)/, "a taint is not tolerated"],
  [/\d Insufficient ([\w./-]{0,62}\w)/, "no node has enough $1"],
  [/didn't match Pod's node affinity/, "no node matches its selector or affinity"],
  // Any other `@` may follow a login.
  [
    /pull(?:ing)? (?:and unpack )?image \\?"([\w./:-]{1,300}(?:@sha256:[\da-f]{64})?)\\?"/,
    "the image $1 cannot be pulled",
  ],
  [/\b(CrashLoopBackOff|ImagePullBackOff|ErrImagePull|CreateContainerConfigError|OOMKilled)\b/, "$1"],
  [/\b(Available|Ready|Updated|Replicas): (\d{1,6}\/\d{1,6})/, "$1: $2"],
  [/progress deadline exceeded|ProgressDeadlineExceeded/i, "its progress deadline has passed"],
];

/** What facts keep of a controller's message. */
export type Explanation = { reasons?: string[]; text?: Sensitive<string> };

/** The part of a message in which a name is really the name of something. */
export function beforeFreeText(message: string): string {
  const text = message.slice(0, LONGEST_READ);
  const marker = FREE_TEXT.exec(text);
  return marker ? text.slice(0, marker.index + marker[0].length) : text;
}

export function reasonsIn(message: string = ""): string[] {
  const [whole, head] = [message.slice(0, LONGEST_READ), beforeFreeText(message)];
  const found = REASONS.flatMap(([pattern, words]) => {
    const isFixed = typeof words === "string" && !words.includes("$");
    const match = pattern.exec(isFixed ? whole : head);
    if (!match) return [];
    if (typeof words !== "string") return words(...match.slice(1));
    return words.replace(/\$(\d)/g, (_, group: string) => match[Number(group)] ?? "");
  });
  return found.slice(0, MOST_REASONS);
}

export function explain(message: string | undefined): Explanation {
  return message ? { reasons: reasonsIn(message), text: new Sensitive(message) } : {};
}

/** Ends a sentence, with the reasons if there are any. */
export function because(sentence: string, { reasons = [] }: Explanation = {}): string {
  return reasons.length > 0 ? `${sentence}: ${reasons.join("; ")}.` : `${sentence}.`;
}
