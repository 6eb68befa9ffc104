// Each case runs kubectl and the compiled plugin on the same files, flags and environment. The API
// server's audit log says who arrived, and the proxies and the gateway say by which way.
import { beforeAll, describe, expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { dirname, join } from "node:path";
import { BINARY } from "../../scripts/compile.ts";
import { findProgram } from "../../scripts/control-plane-assets.ts";
import { scratchFolder } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { base64 } from "../support/objects.ts";
import { eventually } from "../support/wait.ts";
import * as pki from "./support/certificates.ts";
import { answer, execUser, kubeconfig, script } from "./support/kubeconfigs.ts";
import { listen, startHttpProxy, startSocksProxy } from "./support/servers.ts";

const serverFolder = scratchFolder();
const serverFile = (name: string, text: string) => {
  writeFileSync(join(serverFolder, name), text);
  return join(serverFolder, name);
};
const AUDIT_LOG = serverFile("audit.log", "");
const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [{ level: "None", users: ["system:apiserver", "admin"] }, { level: "Metadata" }],
};
const TOKENS = ["admin", "alice", "bob"].map((name) => `${name}-token,${name},${name},"system:masters"\n`);
const SERVER_FLAGS = [
  `--audit-log-path=${AUDIT_LOG}`,
  `--audit-policy-file=${serverFile("policy.json", JSON.stringify(AUDIT_POLICY))}`,
  `--token-auth-file=${serverFile("tokens.csv", TOKENS.join(""))}`,
  `--client-ca-file=${pki.root.certFile}`,
];

/** Who made the requests that were received since then, and with whose impersonation. */
function auditedSince(start: number) {
  const events = readFileSync(AUDIT_LOG, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const users = events
    .filter((event) => Date.parse(event.requestReceivedTimestamp) >= start && event.user.username)
    .map(({ user, impersonatedUser }) => JSON.stringify({ name: user.username, as: impersonatedUser }));
  return [...new Set(users)].map((user) => JSON.parse(user));
}

type Setup = {
  /** Relative to the home folder, which is also the current one. */
  files?: Record<string, string | Uint8Array>;
  env?: Record<string, string>;
  flags?: string[];
  /** Typed at a pseudo-terminal, once "Password:" appears. */
  typed?: string;
};

function prepareHome(files: Setup["files"] = {}) {
  const home = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), content, { mode: 0o700 });
  }
  return home;
}

async function execute(command: string[], { files, env, flags = [], typed }: Setup) {
  const home = prepareHome(files);
  const options = { cwd: home, env: { PATH: `${home}/bin:${process.env.PATH}`, HOME: home, ...env } };
  if (typed === undefined) {
    const child = Bun.spawn([...command, ...flags], { ...options, stdio: ["ignore", "ignore", "pipe"] });
    return { home, stderr: await child.stderr.text(), code: await child.exited };
  }
  let screen = "";
  const data = (terminal, bytes) => {
    screen += Buffer.from(bytes).toString();
    if (screen.endsWith("Password:")) terminal.write(`${typed}\n`);
  };
  const child = Bun.spawn([...command, ...flags], { ...options, terminal: { data } });
  const code = await child.exited;
  child.terminal.close();
  return { home, code, stderr: screen };
}

describeOnCluster(
  "kubectl and the plugin",
  (cluster) => {
    const route = new Set<string>();
    const note = (event: string) => void route.add(event);
    const ports = { gateway: 0, misnamed: 0, plain: 0, http: 0, https: 0, socks: 0, locked: 0, silent: 0 };

    /** Stands in for Rancher: serves the API under /k8s/clusters/<id>, where some ids misbehave. */
    function gateway(request: http.IncomingMessage, response: http.ServerResponse) {
      const [, id, path] = /^\/k8s\/clusters\/([^/]+)(\/.*)$/.exec(request.url) ?? [];
      const isFirst = !route.has(`gateway ${id}`);
      note(`gateway ${id}`);
      if (!id) return response.writeHead(404).end();
      if (id === "silent") return;
      if (id === "busy" && isFirst) return response.writeHead(429, { "retry-after": "1" }).end();
      const { host, ...headers } = request.headers;
      const options = { method: request.method, headers, ca: readFileSync(cluster.caFile) };
      const forwarded = https.request(cluster.url + path, options, (reply) => {
        reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      });
      request.pipe(forwarded.on("error", () => response.destroy()));
    }

    beforeAll(async () => {
      ports.gateway = await listen(https.createServer(pki.presenting(pki.serving), gateway));
      ports.misnamed = await listen(https.createServer(pki.presenting(pki.localhostOnly), gateway));
      ports.plain = await listen(http.createServer(gateway));
      ports.http = await startHttpProxy(note);
      ports.https = await startHttpProxy(note, { tls: true });
      ports.socks = await startSocksProxy(note);
      const refuse = (_, socket) => socket.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
      ports.locked = await listen(http.createServer().on("connect", refuse));
      ports.silent = await listen(
        http.createServer().on("connect", (_, socket) => socket.on("error", () => {})),
      );
    });

    async function observe(command: string[], setup: Setup, reachesServer: boolean) {
      route.clear();
      const start = Date.now();
      const result = await execute(command, setup);
      // An event is written just after its response.
      if (reachesServer)
        await eventually(() => auditedSince(start).length, result.stderr || "audited", 10_000);
      return { ...result, users: auditedSince(start), route: [...route].sort() };
    }

    const kubectl = (setup, reaches) =>
      observe([findProgram("kubectl"), "get", "namespaces", "default"], setup, reaches);
    const plugin = (setup, reaches) => observe([BINARY, "diagnose"], setup, reaches);

    function bothArrive(title: string, user, setup: () => Setup, way: string[] = []) {
      test(title, async () => {
        const expected = { code: 0, users: [typeof user === "string" ? { name: user } : user], route: way };
        expect(await kubectl(setup(), true)).toMatchObject(expected);
        expect(await plugin(setup(), true)).toMatchObject(expected);
      });
    }

    function bothFail(title: string, message: RegExp, setup: () => Setup, users = []) {
      test(`refuse ${title}`, async () => {
        expect(await kubectl(setup(), users.length > 0)).toMatchObject({ code: 1, users });
        const ours = await plugin(setup(), users.length > 0);
        expect(ours).toMatchObject({ code: 2, users });
        expect(ours.stderr).toMatch(message);
        expect(ours.stderr).not.toMatch(/(alice|bob|wrong)-token|\n\s+at /);
      });
    }

    const ALICE = { token: "alice-token" };
    const BOB = { token: "bob-token" };
    const direct = (more = {}) => ({ server: cluster.url, "certificate-authority": cluster.caFile, ...more });
    const behind = (id: string, more = {}, address = `127.0.0.1:${ports.gateway}`) => ({
      server: `https://${address}/k8s/clusters/${id}`,
      "certificate-authority-data": base64(pki.root.cert),
      ...more,
    });
    /** A setup whose only kubeconfig is ~/.kube/config. */
    const using = (server, user, more: Setup = {}) => ({
      ...more,
      files: { ".kube/config": kubeconfig(server, user), ...more.files },
    });

    describe("finding the kubeconfig", () => {
      const two = (KUBECONFIG: string, flags: string[] = []) => ({
        files: { a: kubeconfig(direct(), ALICE, "a"), b: kubeconfig(behind("b"), BOB, "b"), empty: "" },
        env: { KUBECONFIG },
        flags,
      });
      bothArrive("the first current-context wins; gaps are skipped", "alice", () => two(":gone:empty:a:a:b"));
      bothArrive("the first definition of a name wins, whole", "alice", () => ({
        files: { a: kubeconfig(direct(), ALICE), b: kubeconfig(behind("b"), { ...BOB, as: "eve" }) },
        env: { KUBECONFIG: "a:b" },
      }));
      bothArrive("--context", "bob", () => two("a:b", ["--context", "b"]), ["gateway b"]);
      bothArrive("--cluster", "alice", () => two("a:b", ["--cluster=b"]), ["gateway b"]);
      bothArrive("--user", "bob", () => two("a:b", ["--user=b"]));
      bothArrive("--kubeconfig", "bob", () => two("a", ["--kubeconfig=b"]), ["gateway b"]);
      bothArrive("paths start at the file's folder", "bob", () =>
        using(
          direct({ "certificate-authority": "ca" }),
          { tokenFile: "token" },
          {
            files: {
              ".kube/ca": readFileSync(cluster.caFile),
              ".kube/token": "bob-token\n",
              token: "alice-token",
            },
          },
        ),
      );
      bothArrive("UTF-16, as PowerShell writes it", "alice", () => ({
        files: { ".kube/config": Buffer.from(`\ufeff${kubeconfig(direct(), ALICE)}`, "utf16le") },
      }));
      bothArrive("YAML 1.1, merge keys and a second document", "alice", () => ({
        files: {
          ".kube/config": `current-context: x
shared: &shared {insecure-skip-tls-verify: yes}
clusters: [{name: x, cluster: {<<: *shared, server: "${cluster.url}"}}]
users: [{name: x, user: {token: alice-token}}]
contexts: [{name: x, context: {cluster: x, user: x}}]
---
current-context: other`,
        },
      }));
      bothArrive("a .env and a bunfig.toml in the current folder do nothing", "alice", () =>
        using(direct(), ALICE, {
          files: {
            ".env": "KUBECONFIG=other\n",
            other: kubeconfig(direct(), BOB),
            "bunfig.toml": 'preload = ["./preload.js"]\n',
            "preload.js": "process.exit(9)",
          },
        }),
      );
      bothFail("to merge with --kubeconfig", /no context named "a"/, () =>
        two("a", ["--kubeconfig=b", "--context=a"]),
      );
      bothFail("a missing --kubeconfig", /cannot read kubeconfig "gone"/, () =>
        two("a", ["--kubeconfig=gone"]),
      );
      bothFail("an unknown --user", /no user named "c"/, () => two("a", ["--user=c"]));
      bothFail("an unknown --cluster", /no cluster named "c"/, () => two("a", ["--cluster=c"]));
      bothFail("a malformed file in the list", /"b": invalid YAML at line/, () => ({
        files: { a: kubeconfig(direct(), ALICE), b: "users:\n- user: {token: bob-token\n" },
        env: { KUBECONFIG: "a:b" },
      }));
      bothFail("a name defined twice in one file", /two users are named "x"/, () => ({
        files: { a: kubeconfig(direct(), ALICE), b: "users: [{name: x}, {name: x}]" },
        env: { KUBECONFIG: "a:b" },
      }));
      // kubectl is left out: it would try whatever listens on localhost:8080.
      test("with no configuration the plugin says so", async () => {
        const { code, stderr } = await plugin({}, false);
        expect(code).toBe(2);
        expect(stderr).toContain("no cluster is configured");
      });
    });

    describe("credentials", () => {
      const CAROL = {
        "client-certificate-data": base64(pki.carol.cert),
        "client-key-data": base64(pki.carol.key),
      };
      const DAVE_FLAGS = ["--client-certificate", pki.dave.certFile, "--client-key", pki.dave.keyFile];
      const ANONYMOUS = [{ name: "system:anonymous" }];
      bothArrive("flags alone", "bob", () => ({
        flags: ["-s", cluster.url, "--certificate-authority", cluster.caFile, "--token=bob-token"],
      }));
      bothArrive("--token replaces the token", "bob", () =>
        using(direct(), ALICE, { flags: ["--token=bob-token", "--cache-dir=x", "--disable-compression"] }),
      );
      bothArrive("tokenFile outranks even --token", "alice", () =>
        using(
          direct(),
          { tokenFile: "t" },
          { files: { ".kube/t": "alice-token" }, flags: ["--token=bob-token"] },
        ),
      );
      bothArrive("an inline client certificate", "carol", () => using(direct(), CAROL));
      bothArrive("flags replace the certificate", "dave", () =>
        using(
          direct(),
          { "client-certificate": pki.carol.certFile, "client-key": pki.carol.keyFile },
          { flags: DAVE_FLAGS },
        ),
      );
      const as = {
        username: "zoë",
        uid: "7",
        groups: ["a,b", "system:masters", "system:authenticated"],
        extra: { "example.org/scope": ["x", "y"] },
      };
      bothArrive("impersonation", { name: "alice", as }, () =>
        using(
          direct(),
          { ...ALICE, as: "eve", "as-groups": ["replaced"], "as-user-extra": as.extra },
          { flags: ["--as=zoë", "--as-uid=7", "--as-group", "a,b", "--as-group", "system:masters"] },
        ),
      );
      bothFail("groups without a user", /needs a user/, () =>
        using(direct(), ALICE, { flags: ["--as-group=a"] }),
      );
      bothFail("a wrong token", /unauthorized|401|credentials/i, () =>
        using(direct(), { token: "wrong-token" }),
      );
      bothFail("another certificate's key", /not the certificate's key/, () =>
        using(direct(), { ...CAROL, "client-key-data": base64(pki.dave.key) }),
      );
      bothFail(
        "to send a token over plain HTTP",
        /forbidden|anonymous/i,
        () => using({ server: `http://127.0.0.1:${ports.plain}/k8s/clusters/c` }, ALICE),
        ANONYMOUS,
      );
    });

    describe("exec plugins", () => {
      const running = (body: string, exec = {}, more: Setup = {}) =>
        using(direct(), execUser({ command: "./login", ...exec }), {
          ...more,
          files: { ".kube/login": script(body) },
        });
      const prompt = `printf Password: >&2; read -r token; ${answer({ token: "$token" })}`;
      bothArrive("from PATH, with arguments and environment", "bob", () =>
        using(
          direct(),
          execUser({ command: "login", args: ["bob"], env: [{ name: "END", value: "-token" }] }),
          {
            files: { "bin/login": script(answer({ token: "$1$END" })) },
          },
        ),
      );
      bothArrive("a certificate", "dave", () =>
        running(answer({ clientCertificateData: pki.dave.cert, clientKeyData: pki.dave.key })),
      );
      bothArrive("--token keeps the plugin from running", "bob", () =>
        running("exit 1", {}, { flags: ["--token=bob-token"] }),
      );
      bothArrive("a prompt at a terminal", "bob", () =>
        running(prompt, { interactiveMode: "IfAvailable" }, { typed: "bob-token" }),
      );
      bothArrive("renewal after a 401", "bob", () =>
        running(`t=wrong; [ -e ran ] && t=bob; touch ran; ${answer({ token: "$t-token" })}`),
      );
      bothFail("to prompt with no terminal", /needs a terminal/, () =>
        running(prompt, { interactiveMode: "Always" }),
      );
      bothFail("a failed plugin, and show what it said", /locked out[\s\S]*exit code 3/, () =>
        running("echo locked out >&2; exit 3"),
      );
      bothFail("a bare token as the answer", /did not print an ExecCredential/, () =>
        running("echo bob-token"),
      );
      bothFail("a missing plugin, and give its hint", /not found[\s\S]*Ask IT/, () =>
        running("", { command: "no-such-login", installHint: "Ask IT" }),
      );
      test("run it once, with the same KUBERNETES_EXEC_INFO", async () => {
        const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "x" } }];
        const setup = using(
          direct({ extensions, "tls-server-name": "kubernetes" }),
          execUser({ command: "./login", provideClusterInfo: true }),
          { files: { ".kube/login": script(`printenv KUBERNETES_EXEC_INFO >> runs; ${answer(BOB)}`) } },
        );
        const runs = ({ home }) =>
          readFileSync(join(home, "runs"), "utf8")
            .split("\n")
            .filter(Boolean)
            .map((run) => JSON.parse(run));
        const expected = runs(await kubectl(setup, true));
        expect(expected).toHaveLength(1);
        expect(runs(await plugin(setup, true))).toEqual(expected);
      });
    });

    describe("TLS", () => {
      const trusting = (pem?: string) => behind("c", { "certificate-authority-data": pem && base64(pem) });
      const WAY = ["gateway c"];
      bothArrive(
        "an intermediate as the CA",
        "alice",
        () => using(trusting(pki.intermediate.cert), ALICE),
        WAY,
      );
      bothArrive(
        "the system's CAs",
        "alice",
        () => using(trusting(), ALICE, { env: { SSL_CERT_FILE: pki.root.certFile } }),
        WAY,
      );
      bothArrive(
        "--insecure-skip-tls-verify replaces the CA",
        "alice",
        () => using(trusting(pki.otherRoot.cert), ALICE, { flags: ["--insecure-skip-tls-verify"] }),
        WAY,
      );
      bothArrive(
        "tls-server-name",
        "alice",
        () => using(behind("c", { "tls-server-name": "localhost" }, `127.0.0.1:${ports.misnamed}`), ALICE),
        WAY,
      );
      bothArrive("--server clears tls-server-name", "alice", () =>
        using(direct({ "tls-server-name": "wrong.test" }), ALICE, { flags: ["--server", cluster.url] }),
      );
      bothFail("a wrong --tls-server-name", /certificate|cert's/i, () =>
        using(direct(), ALICE, { flags: ["--tls-server-name=wrong.test"] }),
      );
      bothFail("a wrong CA, whatever NODE_TLS_REJECT_UNAUTHORIZED says", /certificate/i, () =>
        using(trusting(pki.otherRoot.cert), ALICE, { env: { NODE_TLS_REJECT_UNAUTHORIZED: "0" } }),
      );
      bothFail("a wrong --certificate-authority, though the file skips checks", /certificate/i, () =>
        using({ server: cluster.url, "insecure-skip-tls-verify": true }, ALICE, {
          flags: ["--certificate-authority", pki.otherRoot.certFile],
        }),
      );
      bothFail("a CA together with skipping", /both set/, () =>
        using(direct({ "insecure-skip-tls-verify": true }), ALICE),
      );
    });

    describe("the way there", () => {
      const named = (more = {}) => behind("c", more, `api.test:${ports.gateway}`);
      const proxy = (scheme: string, login = "") =>
        `${scheme}://${login}127.0.0.1:${ports[scheme.replace("5", "")]}`;
      const via = (url: string, server = named) => using(server({ "proxy-url": url }), ALICE);
      const PROXIED = ["gateway c", "proxy to api.test"];
      bothArrive("a prefix with a final slash", "alice", () => using(behind("c/"), ALICE), ["gateway c"]);
      bothArrive("429 with Retry-After", "alice", () => using(behind("busy"), ALICE), ["gateway busy"]);
      bothArrive("an HTTP proxy with a login", "alice", () => via(proxy("http", "me:p%40ss@")), [
        "gateway c",
        "proxy to api.test as me:p@ss",
      ]);
      bothArrive("an HTTPS proxy", "alice", () => via(proxy("https")), PROXIED);
      bothArrive("SOCKS5 resolves the name", "alice", () => via(proxy("socks5")), [
        "gateway c",
        "socks to api.test",
      ]);
      bothArrive("SOCKS5 to an address", "alice", () => via(proxy("socks5"), direct), ["socks to 127.0.0.1"]);
      bothArrive(
        "https_proxy without a scheme",
        "alice",
        () => using(named(), ALICE, { env: { https_proxy: `127.0.0.1:${ports.http}` } }),
        PROXIED,
      );
      bothArrive(
        "proxy-url outranks the environment",
        "alice",
        () => ({ ...via(proxy("http")), env: { HTTPS_PROXY: proxy("socks5"), NO_PROXY: "*" } }),
        PROXIED,
      );
      bothArrive("loopback is never proxied", "alice", () =>
        using(direct(), ALICE, { env: { HTTPS_PROXY: proxy("http"), ALL_PROXY: proxy("http") } }),
      );
      // 0.0.0.0 leads to this machine, yet does not count as loopback.
      const unspecified = (NO_PROXY: string) =>
        using(behind("c", { "tls-server-name": "api.test" }, `0.0.0.0:${ports.gateway}`), ALICE, {
          env: { HTTPS_PROXY: proxy("http"), NO_PROXY },
        });
      bothArrive("NO_PROXY with its range", "alice", () => unspecified(".test, 0.0.0.0/8"), ["gateway c"]);
      bothArrive("NO_PROXY with another port", "alice", () => unspecified("0.0.0.0:1"), [
        "gateway c",
        "proxy to 0.0.0.0",
      ]);
      bothFail("localhost's certificate for another address behind SOCKS5", /certificate|cert's/i, () =>
        via(proxy("socks5"), (more) => behind("c", more, `127.0.0.1:${ports.misnamed}`)),
      );
      bothFail("an HTTPS proxy that the CA did not sign", /certificate/i, () => ({
        ...via(proxy("https"), direct),
        env: { NODE_TLS_REJECT_UNAUTHORIZED: "0" },
      }));
      bothArrive(
        "an IPv6 address behind a proxy",
        "alice",
        () =>
          via(proxy("http"), (more) =>
            behind("c", { ...more, "tls-server-name": "api.test" }, `[::1]:${ports.gateway}`),
          ),
        ["gateway c", "proxy to [::1]"],
      );
      bothFail("a proxy that wants a login", /proxy at .* 407/, () =>
        via(`http://127.0.0.1:${ports.locked}`, direct),
      );
      bothFail("to wait for a silent proxy", /timed out/, () => ({
        ...via(`http://127.0.0.1:${ports.silent}`, direct),
        flags: ["--request-timeout=200ms"],
      }));
      bothFail("an unknown kind of proxy", /proxy-url is not/, () => via(`ftp://127.0.0.1:${ports.http}`));
      bothFail("to wait beyond --request-timeout", /time|no answer/i, () =>
        using(behind("silent"), ALICE, { flags: ["--request-timeout=200ms"] }),
      );
    });
  },
  SERVER_FLAGS,
);
