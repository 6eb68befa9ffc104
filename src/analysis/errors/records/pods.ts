// What the scheduler, the kubelet and kstatus say of a Pod or a workload that is not ready.

import { type ErrorRecord, withNames } from "../record.ts";

/** Any other `@` may follow a login. */
const PULL = 'pull(?:ing)? (?:and unpack )?image "(?<image>[\\w./:-]{1,300}(?:@sha256:[\\da-f]{64})?)"';
const NODES = "0/3 nodes are available: 3 node(s)";
const CAUSE = { canPassByItself: true, rank: "cause" } as const;

export const POD_ERRORS = {
  taint: {
    pattern: /(?:untolerated taint(?:\(s\))?|had taint)(?: \{(?<taint>[\w./-]{1,317}))?/,
    words: ({ taint }) => `${taint ? `the taint ${taint}` : "a taint"} is not tolerated`,
    canPassByItself: true,
    rank: "cause",
    sample: "0/1 nodes are available: 1 node(s) had untolerated taint {CriticalAddonsOnly: true}.",
  },
  insufficient: {
    pattern: /\d Insufficient (?<lacking>[\w./-]{0,62}\w)/,
    words: ({ lacking }) => `no node has enough ${lacking}`,
    canPassByItself: true,
    rank: "cause",
    sample: "0/3 nodes are available: 3 Insufficient memory.",
  },
  affinity: {
    pattern: /didn't match Pod's node affinity/,
    words: () => "no node matches its selector or affinity",
    canPassByItself: true,
    rank: "cause",
    sample: "0/3 nodes are available: 3 node(s) didn't match Pod's node affinity/selector.",
  },
  "pod-affinity": {
    ...CAUSE,
    pattern: /didn't (?:match|satisfy) (?:pod|existing pods) (?:affinity|anti-affinity|topology spread)/,
    words: () => "no node fits its rules for affinity to other Pods, or for spreading",
    sample: `${NODES} didn't match pod anti-affinity rules.`,
  },
  "port-taken": {
    ...CAUSE,
    pattern: /didn't have free ports/,
    words: () => "its host port is taken",
    sample: `${NODES} didn't have free ports for the requested pod ports.`,
  },
  "volume-elsewhere": {
    ...CAUSE,
    pattern:
      /had volume node affinity conflict|didn't match PersistentVolume's node affinity|had no available volume zone/,
    words: () => "its volume is bound to another node or zone",
    sample: `${NODES} had volume node affinity conflict.`,
  },
  "claim-unbound": {
    ...CAUSE,
    pattern:
      /unbound immediate PersistentVolumeClaims|persistentvolumeclaim "[^"]{1,253}" not found|didn't find available persistent volumes/,
    words: () => "a volume claim has no volume",
    sample: "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.",
  },
  "nodes-full": {
    ...CAUSE,
    pattern: /\d Too many pods/,
    words: () => "the nodes run as many Pods as they may",
    sample: "0/3 nodes are available: 3 Too many pods.",
  },
  cordoned: {
    ...CAUSE,
    pattern: /node\(s\) were unschedulable/,
    words: () => "nodes are cordoned",
    sample: `${NODES} were unschedulable.`,
  },
  "no-nodes": {
    ...CAUSE,
    pattern: /no nodes available to schedule pods/,
    words: () => "the cluster has no node",
    sample: "no nodes available to schedule pods",
  },
  "scheduling-gate": {
    ...CAUSE,
    pattern: /non-empty scheduling gates/,
    words: () => "it has a scheduling gate",
    sample: "Scheduling is blocked due to non-empty scheduling gates",
  },
  "storage-class-missing": {
    ...CAUSE,
    pattern: withNames(/storageclass\.storage\.k8s\.io "(?<storageClass>NAME)" not found/),
    words: ({ storageClass }) => `the StorageClass ${storageClass} does not exist`,
    sample: 'storageclass.storage.k8s.io "fast-ssd" not found',
  },
  "quota-unspecified": {
    ...CAUSE,
    pattern: withNames(/failed quota: (?<quota>NAME): must specify/),
    words: ({ quota }) => `quota ${quota} demands requests or limits that the Pod does not give`,
    sample:
      'pods "web-5d7f5b569f-29bc4" is forbidden: failed quota: team: must specify limits.memory for: main',
  },
  "pod-key-missing": {
    ...CAUSE,
    pattern: withNames(
      /couldn't find key (?<key>[\w.-]{1,253}) in (?<holderKind>Secret|ConfigMap) NAMESPACE\/(?<holder>NAME)|references non-existent (?:secret|config) key: (?<key>[\w.-]{1,253})/,
    ),
    words: ({ key, holderKind, holder }) =>
      `${holder ? `${holderKind} ${holder}` : "the Secret or ConfigMap of a volume"} has no key ${key}`,
    sample: "couldn't find key password in Secret apps/smtp-login",
  },
  "runs-as-root": {
    ...CAUSE,
    pattern: /container has runAsNonRoot and image|runAsUser breaks non-root policy/,
    words: () => "runAsNonRoot is set, and the image's user is root or not a number",
    sample: "container has runAsNonRoot and image will run as root",
  },
  "command-missing": {
    ...CAUSE,
    pattern: /: executable file not found in \$PATH/,
    words: () => "the image does not have its command",
    sample: 'unable to start container process: exec: "serve": executable file not found in $PATH: unknown',
  },
  probe: {
    ...CAUSE,
    pattern:
      /^(?<probe>Readiness|Liveness|Startup) probe (?:failed|errored)(?:: HTTP probe failed with statuscode: (?<status>\d{3}))?/,
    words: ({ probe = "", status }) =>
      `its ${probe.toLowerCase()} probe fails${status ? ` with HTTP status ${status}` : ""}`,
    sample: "Readiness probe failed: HTTP probe failed with statuscode: 503",
  },
  "volume-in-use": {
    ...CAUSE,
    pattern: /^Multi-Attach error for volume/,
    words: () => "the volume is still attached to another node",
    sample:
      'Multi-Attach error for volume "pvc-1" Volume is already exclusively attached to one node and can\'t be attached to another',
  },
  mount: {
    pattern: withNames(
      /(?:MountVolume|AttachVolume|MapVolume)\.\w{1,30} failed for volume "(?<volume>NAME)"/,
    ),
    words: ({ volume }) => `the volume ${volume} cannot be mounted`,
    canPassByItself: true,
    rank: "stage",
    sample:
      'MountVolume.SetUp failed for volume "data" : hostPath type check failed: /mnt/data is not a directory',
  },
  "image-login": {
    ...CAUSE,
    pattern: new RegExp(
      `${PULL}[^]{0,1500}?(?:pull access denied|failed to authorize|authorization failed|no basic auth credentials|\\b40[13] (?:Unauthorized|Forbidden)|unauthorized: |denied: )`,
    ),
    words: ({ image }) => `the registry wants a login for the image ${image}`,
    sample:
      'Failed to pull image "registry.example.com/web:1.2": failed to resolve reference "registry.example.com/web:1.2": pull access denied',
  },
  "image-missing": {
    ...CAUSE,
    pattern: new RegExp(
      `${PULL}[^]{0,1500}?(?:: not found|manifest unknown|name unknown|manifest for \\S+ not found)`,
    ),
    words: ({ image }) => `the registry does not have the image ${image}`,
    sample:
      'Failed to pull image "registry.example.com/web:1.2": failed to resolve reference "registry.example.com/web:1.2": registry.example.com/web:1.2: not found',
  },
  image: {
    pattern: new RegExp(PULL),
    words: ({ image }) => `the image ${image} cannot be pulled`,
    canPassByItself: true,
    rank: "cause",
    sample: 'Back-off pulling image "registry.example.com/web:1.2"',
  },
  container: {
    pattern:
      /\b(?<reason>CrashLoopBackOff|ImagePullBackOff|ErrImagePull|CreateContainerConfigError|OOMKilled)\b/,
    words: ({ reason = "" }) => reason,
    canPassByItself: true,
    rank: "symptom",
    sample: "Pod failed: CrashLoopBackOff",
  },
  replicas: {
    pattern: /\b(?<count>(?:Available|Ready|Updated|Replicas): \d{1,6}\/\d{1,6})/,
    words: ({ count = "" }) => count,
    canPassByItself: true,
    rank: "symptom",
    sample: "Available: 0/1",
  },
  "job-failed": {
    pattern: /^Job Failed\./m,
    words: () => "the Job has failed",
    canPassByItself: true,
    rank: "symptom",
    sample: "Job Failed. failed: 1/1",
  },
  "progress-deadline": {
    pattern: /progress deadline exceeded|ProgressDeadlineExceeded/i,
    words: () => "its progress deadline has passed",
    canPassByItself: true,
    rank: "symptom",
    sample: "Progress deadline exceeded",
  },
} satisfies Record<string, ErrorRecord>;
