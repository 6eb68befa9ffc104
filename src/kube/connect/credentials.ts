import type { Host } from "#host.ts";
import { MINUTE, SECOND } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { execPlugin } from "./exec-plugin.ts";
import { quoted, readPem, readSetting } from "./files.ts";
import type { User } from "./schema.ts";
import type { Target } from "./target.ts";

export type Credentials = {
  token?: string;
  username?: string;
  password?: string;
  /** In PEM, and always with its key. */
  certificate?: string;
  key?: string;
  /** Milliseconds since the epoch; absent if they last. */
  expiresAt?: number;
};

export type CredentialSource = {
  fetch(): Promise<Credentials>;
  /** Whether a second `fetch` may give other credentials. */
  renewable: boolean;
};

export const ANONYMOUS: CredentialSource = {
  fetch: async (): Promise<Credentials> => ({}),
  renewable: false,
};

/** As in kubectl, an exec plugin runs only for a user who has no other credential. */
export function credentialSource({ user, cluster }: Target, host: Host): CredentialSource {
  if ((user.token || user.tokenFile) && (user.username || user.password)) {
    throw new UserError("both a token and a username or password are set; keep one");
  }
  if (user.exec && user["auth-provider"]) {
    throw new UserError("the kubeconfig's user has both exec and auth-provider; keep one");
  }
  const plugin = user.exec && execPlugin(user.exec, cluster, host);
  let latest = readCredentials(user, host.clock.now());
  if (plugin && !latest.token && !latest.username && !latest.certificate) return plugin;
  const renewable = Boolean(user.tokenFile || user["client-certificate"]);
  const fetch = async (): Promise<Credentials> => {
    if (!renewable) return latest;
    try {
      latest = readCredentials(user, host.clock.now());
    } catch {
      // A file may be gone for a moment while it is replaced; the server judges what was last read.
    }
    return { ...latest, expiresAt: host.clock.now() + MINUTE };
  };
  return { fetch, renewable };
}

function readCredentials(user: User, now: number): Credentials {
  const certificate = readPem(user, "client-certificate");
  const key = certificate === undefined ? undefined : readPem(user, "client-key");
  if (certificate !== undefined && !key) throw new UserError("the client certificate needs a client-key");
  return {
    token: readToken(user) ?? providerToken(user, now),
    username: user.username || undefined,
    password: user.password ?? "",
    certificate,
    key,
  };
}

/** kubectl prefers `tokenFile` to a token, even to `--token`, unless the file is unusable. */
function readToken({ token, tokenFile }: User): string | undefined {
  if (!tokenFile) return token || undefined;
  try {
    const stored = readSetting(tokenFile, "tokenFile").toString().trim();
    if (!stored) throw new UserError(`tokenFile ${quoted(tokenFile)} is empty`);
    return stored;
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

/** Renewing here would spend a single-use refresh token, and so log kubectl out. */
function providerToken({ "auth-provider": provider }: User, now: number): string | undefined {
  if (!provider) return undefined;
  if (provider.name !== "oidc") {
    throw new UserError(`auth-provider ${quoted(provider.name ?? "")} is not supported; use an exec plugin`);
  }
  const token = provider.config?.["id-token"];
  if (token && jwtExpiry(token) > now) return token;
  throw new UserError("the oidc id-token is missing or has expired; run `kubectl version` to renew it");
}

function jwtExpiry(token: string): number {
  try {
    return JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()).exp * SECOND;
  } catch {
    throw new UserError("the oidc id-token is not a JWT");
  }
}
