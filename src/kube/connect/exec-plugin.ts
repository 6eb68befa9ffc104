// Runs a credential plugin by the protocol of client-go's plugin/pkg/client/auth/exec.
import pLimit, { type LimitFunction } from "p-limit";
import * as v from "valibot";
import type { Host } from "#host.ts";
import { UserError } from "#support/errors.ts";
import type { CredentialSource, Credentials } from "./credentials.ts";
import { quoted, readPem } from "./files.ts";
import type { ExecConfig, KubeconfigCluster } from "./schema.ts";

const GROUP = "client.authentication.k8s.io";
const [V1, V1BETA1] = [`${GROUP}/v1`, `${GROUP}/v1beta1`];

const ANSWER = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    apiVersion: v.string(),
    status: v.object({
      token: v.nullish(v.string(), ""),
      clientCertificateData: v.nullish(v.string(), ""),
      clientKeyData: v.nullish(v.string(), ""),
      expirationTimestamp: v.nullish(v.pipe(v.string(), v.transform(Date.parse), v.finite())),
    }),
  }),
);

/** The logins to several clusters must not prompt at once. */
const withTerminal: LimitFunction = pLimit(1);

export function execPlugin(config: ExecConfig, cluster: KubeconfigCluster, host: Host): CredentialSource {
  if (!config.command) throw new UserError("the kubeconfig's exec plugin has no command");
  if (config.apiVersion !== V1 && config.apiVersion !== V1BETA1) {
    throw failure(config, `needs apiVersion ${V1} or ${V1BETA1}`);
  }
  if (!["Never", "IfAvailable", "Always"].includes(interactiveMode(config))) {
    throw failure(config, "needs interactiveMode Never, IfAvailable or Always");
  }
  const fetch = async (): Promise<Credentials> => parseAnswer(await run(config, cluster, host), config);
  return { fetch, renewable: true };
}

function interactiveMode(config: ExecConfig): string {
  return config.interactiveMode || (config.apiVersion === V1BETA1 ? "IfAvailable" : "");
}

async function run(config: ExecConfig, cluster: KubeconfigCluster, host: Host): Promise<string> {
  const mode = interactiveMode(config);
  const interactive = mode !== "Never" && host.stdin.isTerminal;
  if (mode === "Always" && !interactive) throw failure(config, "needs a terminal on standard input");
  const spec = { interactive, cluster: config.provideClusterInfo ? clusterInfo(cluster) : undefined };
  const env = {
    ...host.env,
    ...Object.fromEntries((config.env ?? []).map(({ name, value }) => [name, value ?? ""])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ kind: "ExecCredential", apiVersion: config.apiVersion, spec }),
  };
  const ask = async (): Promise<string> => {
    const child = start(config, locate(config, host), env, interactive);
    const output = child.stdout.pipeThrough(new TextDecoderStream(), { signal: host.deadline });
    const [chunks, code] = await Promise.all([Array.fromAsync(output), child.exited]).catch(() => {
      child.kill("SIGKILL");
      throw failure(config, "did not answer within --timeout");
    });
    if (code !== 0) throw failure(config, `failed with ${child.signalCode ?? `exit code ${code}`}`);
    return chunks.join("");
  };
  return interactive ? withTerminal(ask) : ask();
}

function locate(config: ExecConfig, host: Host): string {
  const program = Bun.which(config.command ?? "", { PATH: host.env.PATH ?? "" });
  if (program) return program;
  const hint = config.installHint?.trim().replace(/[^\P{Cc}\n\t]/gu, "");
  throw failure(config, `was not found, or is not executable${hint ? `\n${hint}` : ""}`);
}

/** The plugin prompts on our stderr, and reads the terminal if it may. */
function start(
  config: ExecConfig,
  program: string,
  env: Host["env"],
  interactive: boolean,
): Bun.Subprocess<"inherit" | "ignore", "pipe", "inherit"> {
  try {
    const stdin = interactive ? "inherit" : "ignore";
    return Bun.spawn([program, ...(config.args ?? [])], { env, stdin, stdout: "pipe", stderr: "inherit" });
  } catch (error) {
    throw failure(config, `could not be started: ${(error as NodeJS.ErrnoException).code}`);
  }
}

function clusterInfo(cluster: KubeconfigCluster): object {
  const ca = readPem(cluster, "certificate-authority");
  return {
    server: cluster.server,
    "tls-server-name": cluster["tls-server-name"] || undefined,
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"] || undefined,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "proxy-url": cluster["proxy-url"] || undefined,
    "disable-compression": cluster["disable-compression"] || undefined,
    config: cluster.extensions?.find(({ name }) => name === `${GROUP}/exec`)?.extension ?? null,
  };
}

/** No message quotes the answer, which is a credential. */
function parseAnswer(text: string, config: ExecConfig): Credentials {
  const answer = v.safeParse(ANSWER, text);
  if (!answer.success) {
    const field = v.getDotPath(answer.issues[0]);
    throw failure(config, field ? `printed no valid ${field}` : "did not print an ExecCredential in JSON");
  }
  const { token, clientCertificateData: certificate, clientKeyData: key } = answer.output.status;
  if (answer.output.apiVersion !== config.apiVersion) {
    throw failure(config, `did not answer in ${config.apiVersion}, which the kubeconfig asks for`);
  }
  if (!certificate !== !key) throw failure(config, "printed a certificate or a key without the other");
  if (!token && !certificate) throw failure(config, "printed neither a token nor a certificate");
  return { token, certificate, key, expiresAt: answer.output.status.expirationTimestamp ?? undefined };
}

function failure(config: ExecConfig, what: string): UserError {
  return new UserError(`exec plugin ${quoted(config.command ?? "")} ${what}`);
}
