// Turns a cluster and credentials into request options, through client-node's KubeConfig.
import { createPrivateKey, X509Certificate } from "node:crypto";
import type { Agent, RequestOptions } from "node:https";
import { isIP } from "node:net";
import { checkServerIdentity, getCACertificates, type PeerCertificate } from "node:tls";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { Env } from "#host.ts";
import { UserError } from "#support/errors.ts";
import { hostOf } from "./address.ts";
import type { Credentials } from "./credentials.ts";
import { readPem } from "./files.ts";
import { type Headers, headerValue, impersonationHeaders } from "./headers.ts";
import { proxyFor } from "./proxy.ts";
import type { KubeconfigCluster } from "./schema.ts";
import type { Target } from "./target.ts";
import { adaptTunnel } from "./tunnel.ts";

export class AgentPool {
  private readonly proxyUrl: string | undefined;
  private readonly tls: RequestOptions;
  private readonly headers: Headers;
  /** By client certificate, which belongs to a socket. Requests under an older one are left to finish. */
  private readonly agents = new Map<string, Agent>();
  private readonly tunnelClosers: (() => void)[] = [];

  constructor(
    private readonly server: URL,
    { cluster, user }: Target,
    env: Env,
  ) {
    this.proxyUrl = proxyFor(server, cluster["proxy-url"], env);
    this.tls = server.protocol === "https:" ? tlsOptions(cluster, server) : {};
    this.headers = impersonationHeaders(user);
  }

  async optionsFor(credentials: Credentials): Promise<RequestOptions> {
    const options: RequestOptions = { headers: { ...this.headers } };
    await this.kubeConfigFor(credentials).applyToHTTPSOptions(options);
    const identity = credentials.certificate ?? "";
    const agent = this.agents.get(identity) ?? this.tuned(options.agent as Agent);
    this.agents.set(identity, agent);
    return { agent, headers: options.headers, auth: options.auth };
  }

  close(): void {
    for (const agent of this.agents.values()) agent.destroy();
    for (const close of this.tunnelClosers) close();
  }

  private kubeConfigFor({ token, username, password, certificate, key }: Credentials): KubeConfig {
    if (certificate) checkKeyPair(certificate, key ?? "");
    const name = "chosen";
    const user = {
      name,
      token: token && headerValue(token, "the token"),
      username,
      password,
      certData: certificate && Buffer.from(certificate).toString("base64"),
      keyData: key && Buffer.from(key).toString("base64"),
    };
    // The library allows plain HTTP only under skipTLSVerify.
    const skipTLSVerify = !this.tls.rejectUnauthorized;
    const config = new KubeConfig();
    config.loadFromOptions({
      clusters: [{ name, server: this.server.href, skipTLSVerify, proxyUrl: this.proxyUrl }],
      users: [user],
      contexts: [{ name, cluster: name, user: name }],
      currentContext: name,
    });
    return config;
  }

  /** The library takes no settings for its agent. */
  private tuned(agent: Agent): Agent {
    // On a request instead, `checkServerIdentity` would stop sockets from being reused.
    Object.assign(agent.options, this.tls);
    if (this.proxyUrl?.startsWith("http")) {
      this.tunnelClosers.push(adaptTunnel(agent, new URL(this.proxyUrl), this.tls));
    }
    return Object.assign(agent, { keepAlive: true });
  }
}

function tlsOptions(cluster: KubeconfigCluster, server: URL): RequestOptions {
  const ca = readPem(cluster, "certificate-authority");
  const name = cluster["tls-server-name"] || hostOf(server);
  const servername = isIP(name) ? undefined : name;
  if (cluster["insecure-skip-tls-verify"]) {
    if (ca)
      throw new UserError("a certificate-authority and insecure-skip-tls-verify are both set; keep one");
    return { servername, rejectUnauthorized: false };
  }
  if (ca) parsePem(() => new X509Certificate(ca), "the certificate-authority is not a PEM certificate");
  return {
    servername,
    // Spelled out, or NODE_TLS_REJECT_UNAUTHORIZED=0 would turn verification off.
    rejectUnauthorized: true,
    ca: ca || [...new Set([...getCACertificates("system"), ...getCACertificates("bundled")])],
    // Go trusts every certificate it is given, also one that is not a root.
    allowPartialTrustChain: true,
    // Behind a SOCKS proxy the runtime would check the proxy's name.
    checkServerIdentity: (_: string, certificate: PeerCertificate): Error | undefined =>
      checkServerIdentity(name, certificate),
  };
}

function checkKeyPair(certificate: string, key: string): void {
  const leaf = parsePem(() => new X509Certificate(certificate), "the client certificate is not valid PEM");
  const privateKey = parsePem(() => createPrivateKey(key), "the client key is not an unencrypted PEM key");
  if (!leaf.checkPrivateKey(privateKey)) throw new UserError("the client key is not the certificate's key");
}

function parsePem<T>(parse: () => T, complaint: string): T {
  try {
    return parse();
  } catch {
    throw new UserError(complaint);
  }
}
