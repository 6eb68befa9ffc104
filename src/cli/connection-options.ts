import type { InferredOptionTypes, Options } from "yargs";
import type { ConfigOverrides } from "#kube/connect/overrides.ts";
import { parseDuration } from "#support/duration.ts";

const VALUE = { type: "string", requiresArg: true } as const;
const RARE = { ...VALUE, hidden: true } as const;
const REPEATED = { ...RARE, array: true } as const;
const SWITCH = { type: "boolean", hidden: true } as const;

/** kubectl parses none of its connection flags for a plugin, so each is declared here. */
export const CONNECTION_OPTIONS = {
  kubeconfig: { ...VALUE, describe: "Use this kubeconfig file alone" },
  context: { ...VALUE, describe: "Use this kubeconfig context" },
  cluster: { ...RARE, describe: "Use this kubeconfig cluster" },
  user: { ...RARE, describe: "Use this kubeconfig user" },
  server: { ...RARE, alias: "s", describe: "Address of the API server" },
  "tls-server-name": { ...RARE, describe: "Name to verify the server's certificate against" },
  "certificate-authority": { ...RARE, describe: "File with the CA to trust" },
  "insecure-skip-tls-verify": { ...SWITCH, describe: "Accept any server certificate" },
  token: { ...RARE, describe: "Bearer token" },
  "client-certificate": { ...RARE, describe: "File with a client certificate" },
  "client-key": { ...RARE, describe: "File with the client certificate's key" },
  username: { ...RARE, describe: "User name for basic authentication" },
  password: { ...RARE, describe: "Password for basic authentication" },
  as: { ...RARE, describe: "User to impersonate" },
  "as-uid": { ...RARE, describe: "UID to impersonate" },
  "as-group": { ...REPEATED, describe: "Group to impersonate; repeatable" },
  "as-user-extra": { ...REPEATED, describe: "KEY=VALUE of the impersonated user; repeatable" },
  "request-timeout": { ...RARE, describe: "Limit for one request, like 30s; 0 for none" },
  "disable-compression": { ...SWITCH, describe: "Ask for uncompressed responses" },
  "cache-dir": { ...RARE, describe: "Has no effect, because nothing is cached; kubectl has this flag" },
} as const satisfies Record<string, Options>;

/** These flags choose a cluster and an identity, and are no secret. A suggested command repeats them. */
export const CLUSTER_FLAGS: string[] = [
  ...["kubeconfig", "context", "cluster", "user", "server", "tls-server-name", "certificate-authority"],
  ...[
    "client-certificate",
    "client-key",
    "as",
    "as-uid",
    "as-group",
    "as-user-extra",
    "insecure-skip-tls-verify",
  ],
];

export type ConnectionFlags = Partial<InferredOptionTypes<typeof CONNECTION_OPTIONS>>;

export function overridesOf(flags: ConnectionFlags): ConfigOverrides {
  const given = Object.entries(flags).filter(([name]) => Object.hasOwn(CONNECTION_OPTIONS, name));
  const {
    "request-timeout": timeout,
    "cache-dir": _,
    ...overrides
  }: ConnectionFlags = Object.fromEntries(given);
  return { ...overrides, timeoutMs: parseDuration(timeout || "0", "--request-timeout") };
}
