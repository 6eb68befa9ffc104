// `preflight DIR` with a stand-in for `fleet apply`. real-checkout.test.ts has the real one.

import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { checkFleetYaml } from "#fleet-commands/preflight/checkout/fleet-yaml.ts";
import { repositoryOf } from "#fleet-commands/preflight/checkout/git-repos.ts";
import { FleetCli } from "#fleet-commands/preflight/fleet-cli.ts";
import { Renderer } from "#fleet-commands/preflight/objects/renderer.ts";
import { scratchFolder } from "../support/binary.ts";
import { API } from "../support/fleet.ts";
import { runHere } from "../support/in-process.ts";
import { saved } from "../support/releases.ts";

const GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"];

async function folderOf(files: Record<string, string>, folder = scratchFolder()) {
  for (const [path, text] of Object.entries(files)) await Bun.write(join(folder, path), text);
  return folder;
}

async function cloneOf(changes: Record<string, string> = {}) {
  const folder = await folderOf({
    "web/fleet.yaml": "paused: false\n",
    "web/a.txt": "1",
    ".gitignore": "*.tmp\n",
  });
  await $`git init -q -b main && git add -A && ${GIT} commit -q -m first`.cwd(folder);
  await $`git remote add origin git@git.example.com:Team/shop.git`.cwd(folder);
  return folderOf(changes, folder);
}

/** Makes one Bundle of web/*.txt, keeps what it was given, and writes into its folder as the real one does. */
function standIn() {
  const folder = scratchFolder();
  const script = `#!/bin/sh
[ "$1" = --version ] && echo "fleet version v0.16.1" && exit
{ env; pwd; echo "$@"; } >> ${folder}/given
touch web/Chart.lock
echo "Saving 1 charts"
cat <<END
apiVersion: ${API}
kind: Bundle
metadata: {name: shop-web, namespace: ws, labels: {fleet.cattle.io/repo-name: shop}}
spec:
  targets: [{clusterSelector: {}}]
  resources: [$(cd web; for one in *.txt *.tmp; do [ -f "$one" ] && echo "{name: $one, content: '$(cat "$one")'},"; done | tr -d '\\n')]
END
cat web/more.out 2>/dev/null || true
`;
  writeFileSync(join(folder, "fleet"), script, { mode: 0o755 });
  return { path: join(folder, "fleet"), given: () => readFileSync(join(folder, "given"), "utf8") };
}

const gitRepo = (name: string, spec = {}) => ({
  apiVersion: API,
  kind: "GitRepo",
  metadata: { name, namespace: "ws" },
  spec: { repo: "https://git.example.com/team/shop", branch: "main", paths: ["web"], ...spec },
});

async function plan(folder: string, flags: string[] = [], { gitRepos = [gitRepo("shop")], env = {} } = {}) {
  const cli = standIn();
  const cluster = { apiVersion: API, kind: "Cluster", metadata: { name: "edge-1", namespace: "ws" } };
  const against = saved({ apiVersion: "v1", kind: "List", items: [cluster, ...gitRepos] });
  const args = [
    "preflight",
    folder,
    "--base=HEAD",
    "--against",
    against,
    "--fleet-cli",
    cli.path,
    "--no-objects",
  ];
  const result = await runHere([...args, "-ojson", ...flags], { env: { PATH: process.env.PATH, ...env } });
  return Object.assign(result, { given: cli.given });
}

describe("with --base and a file of manifests", () => {
  test("finds an overlap with a Bundle that the change leaves alone", async () => {
    const file = { name: "a.yaml", content: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shared}\n" };
    const bundle = (name: string) =>
      `apiVersion: ${API}\nkind: Bundle\nmetadata: {name: ${name}, namespace: ws}\nspec: ${JSON.stringify({ targets: [{ clusterSelector: {} }], resources: [file] })}\n`;
    const folder = await cloneOf({ "web/more.out": bundle("old") });
    await $`git add -A && ${GIT} commit -q -m second`.cwd(folder);
    const { json } = await plan(await folderOf({ "web/more.out": bundle("old") + bundle("new") }, folder));
    expect(json.bundles[0]).toMatchObject({
      name: "new",
      overlaps: [{ name: "shared", bundle: "ws/old", clusters: ["ws/edge-1"] }],
    });
  });

  test("reads every Bundle that the CLI prints, with or without a separator", async () => {
    const object = (kind: string, name: string) =>
      `apiVersion: ${API}\nkind: ${kind}\nmetadata:\n  name: ${name}\n  namespace: ws\nspec: {}\n`;
    const more = `${object("Bundle", "shop-a")}\n---\n${object("ImageScan", "scan")}${object("Bundle", "shop-b")}`;
    const { json } = await plan(await cloneOf({ "web/more.out": more }));
    expect(json.bundles.map(({ name, verdict }) => `${verdict} ${name}`)).toEqual([
      "create shop-a",
      "create shop-b",
      "unchanged shop-web",
    ]);
  });

  test("an unchanged checkout changes nothing, whatever Git ignores", async () => {
    const { code, json } = await plan(await cloneOf({ "web/local.tmp": "x", "web/plan.txt": "" }));
    expect([code, json.bundles.map(({ verdict }) => verdict), json.problems]).toEqual([0, ["unchanged"], []]);
  });

  test("uncommitted changes are planned, and those that nothing deploys are named", async () => {
    const { json } = await plan(
      await cloneOf({ "web/a.txt": "2", "web/b.txt": "1", "wbe/c.txt": "1", "web/d.md": "1" }),
    );
    expect(json.bundles[0]).toMatchObject({
      clusters: { updated: ["ws/edge-1"] },
      changes: [
        {
          files: [
            { name: "a.txt", change: "changed" },
            { name: "b.txt", change: "added" },
          ],
        },
      ],
    });
    expect(json.checkout).toMatchObject({ undeployed: ["wbe/c.txt", "web/d.md"], untracked: ["web/b.txt"] });
  });

  test("an edit in the second of the commit is seen later, although it kept the size", async () => {
    await Bun.sleep(1000 - (Date.now() % 1000));
    const folder = await cloneOf({ "web/a.txt": "2" });
    await Bun.sleep(1100);
    expect((await plan(folder)).json.bundles[0].verdict).toBe("update");
  });

  test("nothing is written to the clone, and no copy is left", async () => {
    const folder = await cloneOf({ "web/a.txt": "2", "web/b.txt": "1" });
    const contents = () => $`find . -type f -exec cksum {} + | sort`.cwd(folder).text();
    const before = await contents();
    const { given } = await plan(folder);
    expect(await contents()).toBe(before);
    expect(existsSync(/^HOME=(.*)$/m.exec(given())[1])).toBe(false);
  });

  test("Fleet's CLI gets no credentials, and a login only where the GitRepo has a pattern", async () => {
    const env = {
      GITHUB_TOKEN: "made-up",
      KUBECONFIG: "/made-up",
      HELM_USERNAME: "made-up",
      HELM_PASSWORD: "x",
    };
    expect((await plan(await cloneOf(), [], { env })).given()).not.toMatch(/made-up|password/);
    const gitRepos = [gitRepo("shop", { helmRepoURLRegex: "https://charts" })];
    const given = (await plan(await cloneOf(), [], { env, gitRepos })).given();
    expect(given.match(/^.*made-up/gm)).toEqual(["HELM_USERNAME=made-up", "HELM_USERNAME=made-up"]);
    expect(given).toContain("--helm-repo-url-regex ^(?:https://charts)");
  });

  test("a change cannot make the CLI read a file of this machine", async () => {
    const linked = await cloneOf();
    symlinkSync(saved("made-up"), join(linked, "web/b.txt"));
    const named = await cloneOf({ "web/fleet.yaml": "helm: {ValuesFiles: [../../x.yaml]}\n" });
    const twice = await cloneOf({ "web/fleet.yaml": "Helm: {chart: /etc}\nhelm: {atomic: true}\n" });
    const utf16 = await cloneOf({ "web/fleet.yaml": Buffer.from("\ufeffhelm: {chart: ../..}\n", "utf16le") });
    for (const folder of [linked, named, twice, utf16])
      expect(await plan(folder)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("out of the checkout"),
      });
  });

  test("a slip fails the gate only in a file that the change touches, and --accept covers it", async () => {
    const folder = await cloneOf({ "web/fleet.yaml": "rolloutStratgy: {}\n" });
    const until = new Date(Date.now() + 7 * 86_400_000).toISOString().slice(0, 10);
    const entry = { target: "gitrepo/shop", cause: "unknown-key", reason: "known", until };
    const codeWith = async (...flags: string[]) => (await plan(folder, ["--fail-on=warning", ...flags])).code;
    expect([await codeWith(), await codeWith("--accept", saved([entry]))]).toEqual([1, 0]);
    await $`${GIT} commit -qam slip`.cwd(folder);
    expect(await codeWith()).toBe(0);
  });

  test("only the GitRepos of the change's branch are planned", async () => {
    const folder = await cloneOf();
    await $`git branch staging && git checkout -q -b feature`.cwd(folder);
    const gitRepos = [
      gitRepo("shop"),
      gitRepo("staged", { branch: "staging" }),
      gitRepo("pinned", { revision: "v1" }),
      gitRepo("other", { repo: "https://git.example.com/team/shop2" }),
    ];
    expect((await plan(folder, [], { gitRepos })).stderr).toContain("say with --branch");
    expect(
      (await plan(folder, [], { gitRepos, env: { GITHUB_BASE_REF: "main" } })).json.checkout,
    ).toMatchObject({
      gitRepos: ["ws/shop"],
      otherGitRepos: ["ws/staged", "ws/pinned"],
    });
    const unfollowed = await plan(folder, ["--branch=docs"], { gitRepos });
    expect([unfollowed.code, unfollowed.json.checkout.gitRepos]).toEqual([0, []]);
    expect(await plan(folder, [], { gitRepos: gitRepos.slice(3) })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("no GitRepo follows"),
    });
  });
});

test.each([
  ["git@github.com:Team/shop.git", "https://user:token@github.com/team/shop/"],
  ["ssh://git@ssh.github.com:443/team/shop.git", "https://github.com/team/shop"],
  ["git@ssh.dev.azure.com:v3/org/project/shop", "https://org@dev.azure.com/org/project/_git/shop"],
  ["ssh://git@git.example.com:7999/team/shop.git", "https://git.example.com/scm/team/shop.git"],
])("%s is the repository %s", (ssh, https) => {
  expect(repositoryOf(ssh)).toBe(repositoryOf(https));
  expect(repositoryOf(ssh)).not.toBe(repositoryOf(https.replace("shop", "shops")));
});

test.each([
  [
    "# canary\nrolloutStratgy:\n  maxUnavailable: 1\n",
    "2: Fleet ignores the key rolloutStratgy. Did you mean rolloutStrategy?",
  ],
  ["helm:\n  chart: .\nvalues:\n  a: 1\n", "3: Fleet ignores the key values. Did you mean helm.values?"],
  [
    "helm:\r\n  dependsOn: []\r\n",
    "2: Fleet ignores the key helm.dependsOn. Did you mean dependsOn at the top of the file?",
  ],
  [
    "\ufefftargetCustomizations:\n- name: a\n- name: b\n  clusterSelector:\n    env: dev\n",
    "5: Fleet ignores the key targetCustomizations[1].clusterSelector.env.",
  ],
  [
    "kustomize:\n  dir: prod\n",
    "2: web/prod/kustomization.yaml does not exist, so Fleet does not run Kustomize.",
  ],
  [
    "helm:\n  valuesFiles: [fleet.yaml, prod.yaml]\n",
    "2: web/prod.yaml does not exist, so its values cannot be read.",
  ],
  [
    "defaults:\n  a: &a {atomic: true}\nhelm:\n  <<: *a\n  values: {anything: 1}\nDefaultNamespace: apps\n",
    undefined,
  ],
  [
    "helm:\n\tatomic: true\n",
    " it is not valid YAML: tab characters must not be used in indentation at line 2, near a tab.",
  ],
  ["", undefined],
])("the fleet.yaml %j", async (text, message) => {
  const { faults } = checkFleetYaml(await folderOf({ "web/fleet.yaml": text }), {
    folder: "web",
    file: "web/fleet.yaml",
  });
  expect(faults.map((fault) => fault.message)).toEqual(message ? [`web/fleet.yaml:${message}`] : []);
});

test("without /dev/stdin, the values go into a folder that only the user can enter, and do not stay", async () => {
  const path = join(scratchFolder(), "fleet");
  const script = `#!/bin/sh
[ "$1" = --version ] && echo "fleet version v0.16.1" && exit
echo "- metadata: {name: $6, mode: $(ls -ld "$(dirname "$6")" | cut -c1-10), values: $(grep -c made-up "$6")}"
`;
  writeFileSync(path, script, { mode: 0o755 });
  const renderer = new Renderer(await FleetCli.find(path, process.env), () => {}, false);
  const bundle = { metadata: { name: "web" }, spec: {} };
  const { objects } = await renderer.render({ bundle, options: { helm: { values: { a: "made-up" } } } });
  expect(objects[0].metadata).toMatchObject({ mode: "drwx------", values: 1 });
  expect(existsSync(objects[0].metadata.name)).toBe(false);
});
