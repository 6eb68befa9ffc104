// What a single run beside kubectl cannot show: time passing, sockets, Pods, and the wording of errors.
import { afterEach, beforeAll, describe, expect, test } from "bun:test";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import https from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { overridesOf } from "#cli/connection-options.ts";
import { connect, contextNames } from "#kube/connect/connect.ts";
import { UserError } from "#support/errors.ts";
import { scratchFolder } from "../support/binary.ts";
import * as pki from "./support/certificates.ts";
import { answer, execUser, kubeconfig, script } from "./support/kubeconfigs.ts";
import { listen, startHttpProxy, startSocksProxy } from "./support/servers.ts";

let port: number;
const opened = [];
const server = (more = {}) => ({
  server: `https://127.0.0.1:${port}`,
  "certificate-authority": pki.root.certFile,
  ...more,
});

beforeAll(async () => {
  const tls = {
    ...pki.presenting(pki.serving),
    ca: pki.root.cert,
    requestCert: true,
    rejectUnauthorized: false,
  };
  const echo = https.createServer(tls, ({ headersDistinct, socket }, response) => {
    const certificate = socket.getPeerCertificate()?.subject?.CN;
    response.end(JSON.stringify({ ...headersDistinct, certificate, socket: socket.remotePort }));
  });
  port = await listen(echo);
});

afterEach(() => {
  for (const connection of opened.splice(0)) connection.close();
});

/** A folder with these files, which serves as the service account's too, and a clock that stands still. */
function machine(files: Record<string, string>, env = {}) {
  const folder = scratchFolder();
  const path = (name: string) => join(folder, name);
  const write = (name: string, text: string) => writeFileSync(path(name), text, { mode: 0o700 });
  for (const [name, text] of Object.entries(files)) write(name, text);
  const clock = { time: 0, now: () => clock.time };
  const host = {
    env: { PATH: process.env.PATH, KUBECONFIG: path("config"), FOLDER: folder, ...env },
    home: folder,
    stdin: { isTerminal: false },
    clock,
  };
  const open = (flags = {}) => {
    opened.push(connect(overridesOf(flags), host, folder));
    return opened.at(-1);
  };
  return { host, clock, path, write, open };
}

/** What the server saw of one request. */
async function seen(connection) {
  const options = await connection.requestOptions();
  const reply = await new Promise((resolve, reject) =>
    https.get(connection.server, options, resolve).on("error", reject),
  );
  const request = await json(reply);
  await Bun.sleep(0);
  return request;
}

const tokenOf = async (connection) => (await seen(connection)).authorization?.[0].replace("Bearer ", "");

describe("credentials in files", () => {
  test("a tokenFile is reread after a minute, and outlasts its file", async () => {
    const { open, clock, write, path } = machine({
      config: kubeconfig(server(), { tokenFile: "t" }),
      t: "one",
    });
    const connection = open();
    expect(await tokenOf(connection)).toBe("one");
    write("t", "two\n");
    clock.time = 59_000;
    expect(await tokenOf(connection)).toBe("one");
    clock.time = 60_000;
    expect(await tokenOf(connection)).toBe("two");
    rmSync(path("t"));
    clock.time = 120_000;
    expect(await tokenOf(connection)).toBe("two");
  });

  test("a renewed certificate is presented, on a new socket", async () => {
    const config = kubeconfig(server(), { "client-certificate": "crt", "client-key": "key" });
    const { open, clock, write } = machine({ config, crt: pki.carol.cert, key: pki.carol.key });
    const connection = open();
    expect((await seen(connection)).certificate).toBe("carol");
    write("crt", pki.dave.cert);
    write("key", pki.dave.key);
    clock.time = 60_000;
    expect((await seen(connection)).certificate).toBe("dave");
  });

  // kubectl 1.34 refuses this; client-go 0.36 allows it.
  test("flags replace an inline certificate", async () => {
    const user = { "client-certificate-data": btoa(pki.carol.cert), "client-key-data": btoa(pki.carol.key) };
    const flags = { "client-certificate": pki.dave.certFile, "client-key": pki.dave.keyFile };
    const connection = machine({ config: kubeconfig(server(), user) }).open(flags);
    expect((await seen(connection)).certificate).toBe("dave");
  });

  test("a fixed token is not worth a second try", async () => {
    const connection = machine({ config: kubeconfig(server(), { token: "t" }) }).open();
    expect(connection.refused(await connection.requestOptions())).toBe(false);
  });

  test("a username and password", async () => {
    const connection = machine({ config: kubeconfig(server(), {}) }).open({
      username: "me",
      password: "p:w",
    });
    expect((await seen(connection)).authorization).toEqual([`Basic ${btoa("me:p:w")}`]);
  });

  test("an oidc id-token serves until it expires", async () => {
    const jwt = `e30.${Buffer.from('{"exp":100}').toString("base64url")}.sig`;
    const user = { "auth-provider": { name: "oidc", config: { "id-token": jwt } } };
    const { open, clock } = machine({ config: kubeconfig(server(), user) });
    expect(await tokenOf(open())).toBe(jwt);
    clock.time = 100_000;
    expect(() => open()).toThrow("has expired");
  });
});

describe("an exec plugin", () => {
  function counting(ending: string) {
    const login = script(`echo >> "$FOLDER/runs"; n=$(grep -c '' "$FOLDER/runs"); ${ending}`);
    const made = machine({ config: kubeconfig(server(), execUser({ command: "./login" })), login });
    return { ...made, connection: made.open(), runs: () => readFileSync(made.path("runs")).length };
  }

  test("runs once for many requests, and again when its token expires", async () => {
    const { connection, clock } = counting(
      answer({ token: "t$n", expirationTimestamp: "1970-01-01T01:00:00Z" }),
    );
    expect(await Promise.all([1, 2, 3].map(() => tokenOf(connection)))).toEqual(["t1", "t1", "t1"]);
    clock.time = 3_599_000;
    expect(await tokenOf(connection)).toBe("t1");
    clock.time = 3_600_000;
    expect(await tokenOf(connection)).toBe("t2");
  });

  test("runs once more for any number of 401s on the same token", async () => {
    const { connection } = counting(answer({ token: "t$n" }));
    const stale = await connection.requestOptions();
    for (let refusal = 0; refusal < 3; refusal++) {
      expect(connection.refused(stale)).toBe(true);
      expect(await tokenOf(connection)).toBe("t2");
    }
  });

  test("is not run again for each request after it failed, but later", async () => {
    const { connection, clock, runs } = counting(`[ $n = 1 ] && exit 1; ${answer({ token: "t" })}`);
    await expect(connection.requestOptions()).rejects.toThrow("exit code 1");
    await expect(connection.requestOptions()).rejects.toThrow("exit code 1");
    expect(runs()).toBe(1);
    clock.time = 5000;
    expect(await tokenOf(connection)).toBe("t");
  });

  test.each([
    ["neither a token nor a certificate", answer({})],
    ["without the other", answer({ clientKeyData: "s3cret" })],
    ["no valid status.token", answer({ token: ["s3cret"] })],
    ["no valid status.expirationTimestamp", answer({ token: "s3cret", expirationTimestamp: "soon" })],
    ["did not answer in", answer({ token: "s3cret" }, "client.authentication.k8s.io/v1beta1")],
    ["control character", answer({ token: "s3cret\r\nX: y" })],
  ])("a bad answer is named, not quoted: %s", async (message, ending) => {
    const error = await counting(ending)
      .connection.requestOptions()
      .catch((error) => error);
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toContain(message);
    expect(error.message).not.toContain("s3cret");
  });
});

describe("in a Pod", () => {
  const pod = (files = {}) =>
    machine(
      { token: "pod", "ca.crt": pki.root.cert, ...files },
      { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(port) },
    );

  test("the service account is used, and its token reread after a 401", async () => {
    const { open, write } = pod();
    const connection = open();
    expect(await tokenOf(connection)).toBe("pod");
    write("token", "rotated");
    expect(connection.refused(await connection.requestOptions())).toBe(true);
    expect(await tokenOf(connection)).toBe("rotated");
  });

  test("a kubeconfig comes first, unless it names no cluster", async () => {
    expect(await tokenOf(pod({ config: kubeconfig(server(), { token: "file" }) }).open())).toBe("file");
    const config = "{current-context: x, contexts: [{name: x, context: {namespace: apps}}]}";
    expect(await tokenOf(pod({ config }).open())).toBe("pod");
  });

  test("flags apply", async () => {
    expect(await seen(pod().open({ token: "flag", as: "eve" }))).toMatchObject({
      authorization: ["Bearer flag"],
      "impersonate-user": ["eve"],
    });
  });

  test("the token never goes to a --server", async () => {
    const flags = { server: server().server, "certificate-authority": pki.root.certFile };
    expect(await tokenOf(pod().open(flags))).toBeUndefined();
  });
});

test.each([
  ["directly", async () => undefined],
  ["through an HTTP proxy", async () => `http://127.0.0.1:${await startHttpProxy(() => {})}`],
  ["through SOCKS5", async () => `socks5://127.0.0.1:${await startSocksProxy(() => {})}`],
])("one socket serves request after request and token after token, %s", async (_, startProxy) => {
  const config = kubeconfig(server({ "proxy-url": await startProxy() }), { tokenFile: "t" });
  const { open, clock } = machine({ config, t: "t" });
  const connection = open();
  const first = await seen(connection);
  clock.time = 60_000;
  expect((await seen(connection)).socket).toBe(first.socket);
});

test("--as-user-extra repeats, and its key is encoded", async () => {
  const flags = { as: "eve", "as-user-extra": ["a/(b)=1", "a/(b)=x=y"] };
  const request = await seen(machine({ config: kubeconfig(server(), {}) }).open(flags));
  expect(request["impersonate-extra-a%2f%28b%29"]).toEqual(["1", "x=y"]);
});

test("context names come from every file", () => {
  const { host, path } = machine({ a: kubeconfig({}, {}, "prod"), b: kubeconfig({}, {}, "dev") });
  host.env.KUBECONFIG = `${path("a")}:${path("b")}`;
  expect(contextNames({}, host)).toEqual(["dev", "prod"]);
});

describe("a mistake is named, and no secret with it", () => {
  const AT = { server: "https://api.test" };
  test.each([
    ["it is not a mapping", "s3cret"],
    ['"users.0.user.token" must be string', kubeconfig(AT, { token: ["s3cret"] })],
    ['"kind" must be', "kind: s3cret"],
    ["has no current-context", "contexts: [{name: a}]"],
    ['no context named "%1B[2J"', 'current-context: "\\e[2J"'],
    ['no server for cluster "main"', kubeconfig({}, {})],
    ["holds a login", kubeconfig({ server: "https://me:s3cret@api.test" }, {})],
    ["not an https:// or http:// URL", kubeconfig({ server: "ftp://s3cret" }, {})],
    ["proxy-url is not", kubeconfig({ ...AT, "proxy-url": "me:s3cret@proxy" }, {})],
    ["not a PEM certificate", kubeconfig({ ...AT, "certificate-authority-data": "s3cret" }, {})],
    ["needs a client-key", kubeconfig(AT, { "client-certificate-data": "s3cret" })],
    ["sets both", kubeconfig(AT, { "client-certificate": "a", "client-certificate-data": "s3cret" })],
    ["cannot read tokenFile", kubeconfig(AT, { tokenFile: "gone" })],
    ["both a token and a username", kubeconfig(AT, { token: "s3cret", username: "me" })],
    ['"gcp" is not supported', kubeconfig(AT, { "auth-provider": { name: "gcp" } })],
    ["needs interactiveMode", kubeconfig(AT, execUser({ command: "x", interactiveMode: undefined }))],
    ["needs apiVersion", kubeconfig(AT, execUser({ command: "x", apiVersion: "v1alpha1" }))],
    ["Impersonate-User holds a line break", kubeconfig(AT, { as: "eve\r\nX: s3cret" })],
  ])("%s", async (message, config) => {
    const error = await Promise.try(() => machine({ config }).open()).catch((error) => error);
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toContain(message);
    expect(error.message).not.toContain("s3cret");
  });
});
