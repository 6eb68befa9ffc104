// A controller's message can quote values, so it is never passed on. Only the names and known reasons in it are.
import { Sensitive } from "./sensitive.ts";

/** Kubernetes cuts a condition's message at 32 KiB; Fleet's own have no limit. */
const LONGEST_READ = 32 * 1024;
const MOST_REASONS = 4;

const REASONS: [RegExp, string][] = [
  [
    /\b(NotReady|Modified|ErrApplied|WaitApplied|OutOfSync|Pending)\(\d+\) \[(Cluster|Bundle) ([a-z\d./-]{1,317})/,
    "$2 $3 is $1",
  ],
  [/: another operation \S{1,40} is in progress\]/, "Helm holds a lock"],
  [
    /(?:^|; )([a-z]{1,63})\.[a-z\d.]{1,253} ([a-z\d.:/-]{1,317}) (?:\[|modified|missing|extra|is not owned)/,
    "see $1 $2",
  ],
  [/violates PodSecurity \\?"(\w{1,20})/, "it violates the Pod Security level $1"],
  [/\bsecrets? \\?"([a-z\d.-]{1,253})\\?" not found/i, "Secret $1 is missing"],
  [/\bconfigmaps? \\?"([a-z\d.-]{1,253})\\?" not found/i, "ConfigMap $1 is missing"],
  [/\bnamespaces? "([a-z\d-]{1,63})" not found/i, "namespace $1 is missing"],
  [/\bserviceaccounts? "([a-z\d.-]{1,253})" not found/i, "ServiceAccount $1 is missing"],
  [/map has no entry for key "([\w./-]{1,253})"/, "the key $1 is not set"],
  [/function "(\w{1,63})" not defined/, "the function $1 does not exist"],
  [/(?:^|[ (])([\w-]{1,63}\/(?:charts\/[\w-]{1,63}\/)?templates\/[\w./-]{1,200}(?::\d+)?)/, "in $1"],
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
  [/status code: (\d{3})/, "HTTP status $1"],
  [/i\/o timeout|context deadline exceeded|Timeout exceeded/, "a request timed out"],
  [
    /untolerated taint(?:\(s\))? \{([\w./-]{1,317})|had taint \{([\w./-]{1,317})/,
    "the taint $1$2 is not tolerated",
  ],
  [/untolerated taint\(s\)(?! \{)/, "a taint is not tolerated"],
  [/Insufficient ([\w./-]{0,62}\w)/, "no node has enough $1"],
  [/didn't match Pod's node affinity/, "no node matches its selector or affinity"],
  [/pull(?:ing)? (?:and unpack )?image \\?"([\w./:@-]{1,300})\\?"/, "the image $1 cannot be pulled"],
  [/\b(CrashLoopBackOff|ImagePullBackOff|ErrImagePull|CreateContainerConfigError|OOMKilled)\b/, "$1"],
  [/\b(Available|Ready|Updated|Replicas): (\d{1,6}\/\d{1,6})/, "$1: $2"],
  [/progress deadline exceeded|ProgressDeadlineExceeded/i, "its progress deadline has passed"],
];

/** What facts keep of a controller's message. */
export type Explanation = { reasons?: string[]; text?: Sensitive<string> };

export function reasonsIn(message: string = ""): string[] {
  const text = message.slice(0, LONGEST_READ);
  const found = REASONS.flatMap(([pattern, words]) => {
    const match = pattern.exec(text);
    return match ? words.replace(/\$(\d)/g, (_, group: string) => match[Number(group)] ?? "") : [];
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
