// The errors of reaching a Git server, a chart repository or another cluster.

import type { ErrorRecord } from "../record.ts";

const CHART =
  'failed to process bundle: failed reading resources for "web": failed to add directory for chart: failed to resolve URL of repo=https://charts.example.com chart=shop version=2.0.0';
const GET = 'Get "https://git.example.com/shop.git/info/refs?service=git-upload-pack"';

export const NETWORK_ERRORS = {
  "chart-version": {
    pattern:
      /no chart version found|chart "[^"]{1,253}" (?:version "[^"]{1,100}" )?not found in |no chart name found|improper constraint/,
    words: () => "no chart version fits",
    canPassByItself: false,
    rank: "cause",
    sample: `${CHART}: no chart version found for shop-2.0.0`,
  },
  login: {
    pattern:
      /authentication required|unable to authenticate|(?:^|: |401 )[Uu]nauthorized\b|authorization failed|(?:error code:|status(?: code:?)?) 40[13]\b|asked for the client to provide credentials/,
    words: () => "the login is refused",
    canPassByItself: true,
    rank: "cause",
    sample: "authentication required: HTTP Basic: Access denied",
  },
  "login-kind": {
    pattern: /invalid auth method/,
    words: () => "its Secret's type does not suit the URL",
    canPassByItself: true,
    rank: "cause",
    sample: "invalid auth method",
  },
  "ssh-key": {
    pattern:
      /SSH private key file is required|SSH agent requested|ssh: no key found|private key is passphrase protected/,
    words: () => "it has no SSH key that it can use",
    canPassByItself: true,
    rank: "cause",
    sample: "SSH private key file is required for SSH/SCP-style URLs",
  },
  "repository-missing": {
    pattern: /repository (?:"[^"]{1,300}" )?not found/i,
    words: () => "the repository is not found",
    canPassByItself: true,
    rank: "cause",
    sample: "repository not found: Repository not found.",
  },
  "revision-missing": {
    pattern: /reference not found|couldn't find remote ref|commit not found for (?:branch|revision)/i,
    words: () => "the branch or revision is not found",
    canPassByItself: true,
    rank: "cause",
    sample: "commit not found for branch: master",
  },
  certificate: {
    pattern: /x509: /,
    words: () => "the server's certificate is not trusted",
    canPassByItself: true,
    rank: "cause",
    sample: `${GET}: tls: failed to verify certificate: x509: certificate signed by unknown authority`,
  },
  "host-key": {
    pattern: /knownhosts: |no known_hosts data was found/,
    words: () => "the server's host key is not trusted",
    canPassByItself: true,
    rank: "cause",
    sample: "ssh: handshake failed: knownhosts: key is unknown",
  },
  "no-such-host": {
    pattern: /no such host|lookup \S{1,253} on \S{1,60} server misbehaving/,
    words: () => "the host name does not resolve",
    canPassByItself: true,
    rank: "symptom",
    sample: `${GET}: dial tcp: lookup git.example.com: no such host`,
  },
  connection: {
    pattern: /(?<how>connection (?:refused|reset)|no route to host|network is unreachable)/,
    words: ({ how = "" }) => how,
    canPassByItself: true,
    rank: "symptom",
    sample: `${GET}: dial tcp 192.0.2.1:443: connect: connection refused`,
  },
  "http-status": {
    pattern: /(?:status code:?|error code:|unexpected status) (?<status>[1-5]\d\d)\b/,
    words: ({ status }) => `HTTP status ${status}`,
    canPassByItself: true,
    rank: "symptom",
    sample: `${CHART}: failed to read helm repo from https://charts.example.com/index.yaml, error code: 503`,
  },
  "request-timeout": {
    pattern:
      /i\/o timeout|Timeout exceeded|TLS handshake timeout|etcdserver: request timed out|(?:(?:Get|Post|Put|Patch|Delete|Head) "[^"]{0,600}": |desc = |Timeout: .{0,80})context deadline exceeded/,
    words: () => "a request timed out",
    canPassByItself: true,
    rank: "symptom",
    sample: `${GET}: context deadline exceeded`,
  },
} satisfies Record<string, ErrorRecord>;
