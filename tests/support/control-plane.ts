import { generateKeyPairSync } from "node:crypto";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findProgram } from "../../scripts/control-plane-assets.ts";
import { eventually, freePort } from "./wait.ts";

const ADMIN_TOKEN = "admin-token";

/** A real etcd and kube-apiserver on loopback, with an administrator's client for setting up tests. */
export class ControlPlane {
  readonly url = `https://127.0.0.1:${freePort()}`;
  readonly token = ADMIN_TOKEN;
  readonly caFile: string;
  /** The administrator's kubeconfig. */
  readonly kubeconfig: string;
  private readonly etcdUrl = `http://127.0.0.1:${freePort()}`;
  private readonly children = new Set<Bun.Subprocess>();
  apiServer?: Bun.Subprocess;
  private etcd?: Bun.Subprocess;

  constructor(
    private readonly serverFlags: string[] = [],
    readonly folder = mkdtempSync(join(tmpdir(), "fleetdoctor-test-")),
  ) {
    this.caFile = join(folder, "apiserver.crt");
    this.kubeconfig = this.writeKubeconfig("admin");
  }

  async start() {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    writeFileSync(join(this.folder, "sa.key"), privateKey.export({ type: "sec1", format: "pem" }));
    writeFileSync(join(this.folder, "tokens.csv"), `${ADMIN_TOKEN},admin,1,"system:masters"\n`);
    this.startEtcd();
    await this.startApiServer();
  }

  private startEtcd() {
    const peer = `http://127.0.0.1:${freePort()}`;
    this.etcd = this.spawn("etcd", [
      findProgram("etcd") as string,
      "--data-dir=etcd",
      "--quota-backend-bytes=8000000000",
      `--listen-client-urls=${this.etcdUrl}`,
      `--advertise-client-urls=${this.etcdUrl}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
    ]);
  }

  /** Copies etcd's data. The result puts that copy back, under the running API server. */
  async backUpEtcd() {
    const [live, copy] = [join(this.folder, "etcd"), join(this.folder, "etcd-backup")];
    const replace = async (from: string, to: string) => {
      if (this.etcd) await this.kill(this.etcd);
      rmSync(to, { recursive: true, force: true });
      cpSync(from, to, { recursive: true });
      this.startEtcd();
      await eventually(async () => (await fetch(`${this.etcdUrl}/health`)).ok, "etcd is back");
    };
    await replace(live, copy);
    await eventually(async () => (await this.send("GET", "/readyz")).ok, "the API server is ready");
    return () => replace(copy, live);
  }

  async startApiServer() {
    this.apiServer = this.spawn("kube-apiserver", [
      findProgram("kube-apiserver") as string,
      `--etcd-servers=${this.etcdUrl}`,
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      `--secure-port=${new URL(this.url).port}`,
      "--endpoint-reconciler-type=none",
      "--cert-dir=.",
      "--token-auth-file=tokens.csv",
      "--authorization-mode=RBAC",
      `--service-account-issuer=${this.url}`,
      "--service-account-key-file=sa.key",
      "--service-account-signing-key-file=sa.key",
      "--service-cluster-ip-range=10.0.0.0/24",
      ...this.serverFlags,
    ]);
    await eventually(async () => (await this.send("GET", "/readyz")).ok, "the API server is ready", 110_000);
  }

  /** Runs these controllers of kube-controller-manager, and no others. */
  startControllers(...names: string[]) {
    const flags = [
      `--kubeconfig=${this.kubeconfig}`,
      `--controllers=${names}`,
      "--leader-elect=false",
      "--secure-port=0",
    ];
    return this.spawn("kube-controller-manager", [
      findProgram("kube-controller-manager") as string,
      ...flags,
    ]);
  }

  async killApiServer() {
    if (this.apiServer) await this.kill(this.apiServer);
  }

  /** Runs a program beside the server until `stop`, with its output in `<folder>/<name>.log`. */
  spawn(name: string, command: string[], env: Record<string, string> = {}) {
    const log = Bun.file(join(this.folder, `${name}.log`));
    const child = Bun.spawn(command, {
      cwd: this.folder,
      env: { PATH: process.env.PATH, HOME: this.folder, KUBECONFIG: this.kubeconfig, ...env },
      stdio: ["ignore", log, log],
    });
    this.children.add(child);
    return child;
  }

  async kill(child: Bun.Subprocess) {
    child.kill("SIGKILL");
    await child.exited;
    this.children.delete(child);
  }

  async stop({ keepsData = false } = {}) {
    await Promise.all([...this.children].map((child) => this.kill(child)));
    if (!keepsData) rmSync(this.folder, { recursive: true, force: true });
  }

  /** Writes a kubeconfig for this server, with the given parts replaced, and returns its path. */
  writeKubeconfig(
    name: string,
    { cluster = {}, user = { token: ADMIN_TOKEN } as object, context = {} } = {},
  ) {
    const path = join(this.folder, `${name}.kubeconfig`);
    const config = {
      apiVersion: "v1",
      kind: "Config",
      "current-context": name,
      clusters: [{ name, cluster: { server: this.url, "certificate-authority": this.caFile, ...cluster } }],
      users: [{ name, user }],
      contexts: [{ name, context: { cluster: name, user: name, ...context } }],
    };
    writeFileSync(path, JSON.stringify(config));
    return path;
  }

  send(method: string, path: string, body?: unknown) {
    return fetch(this.url + path, {
      method,
      headers: {
        accept: "application/json",
        authorization: `Bearer ${ADMIN_TOKEN}`,
        "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
      },
      body: body === undefined ? undefined : JSON.stringify(body),
      tls: { ca: readFileSync(this.caFile, "utf8") },
    });
  }

  /** Sends a request that must succeed, and returns its JSON. */
  async call(method: string, path: string, body?: unknown) {
    const response = await this.send(method, path, body);
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return JSON.parse(await response.text());
  }
}
