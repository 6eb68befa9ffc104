// What the scheduler, the kubelet and kstatus say of a Pod or a workload that is not ready.

import type { ErrorRecord } from "../record.ts";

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
  image: {
    // Any other `@` may follow a login.
    pattern: /pull(?:ing)? (?:and unpack )?image "(?<image>[\w./:-]{1,300}(?:@sha256:[\da-f]{64})?)"/,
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
  "progress-deadline": {
    pattern: /progress deadline exceeded|ProgressDeadlineExceeded/i,
    words: () => "its progress deadline has passed",
    canPassByItself: true,
    rank: "symptom",
    sample: "Progress deadline exceeded",
  },
} satisfies Record<string, ErrorRecord>;
