// Installs the plugin in each way that the manual gives, and uses it from outside the checkout.
import { beforeAll, describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { $ } from "bun";
import { load as parseYaml } from "js-yaml";
import { version } from "../../package.json";
import { ROOT } from "../../scripts/compile.ts";
import { findProgram } from "../../scripts/control-plane-assets.ts";
import { readManifest } from "../../scripts/packaging/manifest.ts";
import { scratchFolder } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { fixture, installCrds, load, recording } from "../support/objects.ts";

const CORRUPTED = "fleet/v0.13.15/secret-corrupted.json";
const FLEET_KINDS = "Bundle BundleDeployment Cluster ClusterGroup BundleNamespaceMapping GitRepo HelmOp";
const krew = findProgram("krew") ?? findProgram("kubectl-krew");
const packageWith = (...flags: string[]) =>
  $`${process.execPath} scripts/package.ts ${flags}`.cwd(ROOT).quiet();

test("plugin.yaml has this version and the five platforms", () => {
  const { spec } = readManifest();
  expect(spec.version).toBe(`v${version}`);
  expect(
    spec.platforms.map(({ selector: { matchLabels } }) => `${matchLabels.os}/${matchLabels.arch}`),
  ).toEqual(["linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"]);
});

test("a --base-url that is not an address is refused", async () => {
  const { exitCode, stderr } = await packageWith("--base-url=releases/v1").nothrow();
  expect(exitCode).not.toBe(0);
  expect(stderr.toString()).toContain("--base-url must be");
});

// CI installs krew, so there its absence is a failure.
describe.skipIf(!krew && process.env.CI !== "true")("krew", () => {
  describeOnCluster("the installed archive", (cluster) => {
    const [out, home] = [scratchFolder(), scratchFolder()];
    const KREW_ROOT = join(home, "krew");
    const manifest = join(out, "fleetdoctor.yaml");
    const inHome = (command: string[]) => {
      const PATH = `${KREW_ROOT}/bin:${process.env.PATH}`;
      const env = { PATH, KREW_ROOT, HOME: home, KUBECONFIG: cluster.kubeconfig, KREW_NO_UPGRADE_CHECK: "1" };
      return $`${command}`.cwd(home).env(env).quiet();
    };
    const archive = () => readdirSync(out).find((name) => name.endsWith(".tar.gz"));

    beforeAll(async () => {
      await packageWith("--host-only", `--out=${out}`, "--base-url=https://downloads.test/v1");
      await inHome([krew, "install", `--manifest=${manifest}`, `--archive=${join(out, archive())}`]);
      await installCrds(cluster, "fleet.cattle.io/v1alpha1", FLEET_KINDS.split(" "));
      await load(cluster, recording(CORRUPTED));
    }, 300_000);

    test("is the one that the manifest and the checksums describe", () => {
      const sha256 = Bun.CryptoHasher.hash("sha256", readFileSync(join(out, archive())), "hex");
      expect(parseYaml(readFileSync(manifest, "utf8")).spec.platforms).toMatchObject([
        { uri: `https://downloads.test/v1/${archive()}`, sha256 },
      ]);
      expect(readFileSync(join(out, "checksums.txt"), "utf8")).toBe(`${sha256}  ${archive()}\n`);
      expect(readdirSync(join(KREW_ROOT, "store/fleetdoctor", `v${version}`))).toContain("LICENSE");
    });

    test("diagnoses and heals as kubectl fleetdoctor", async () => {
      const plugin = (...args: string[]) =>
        inHome([findProgram("kubectl"), "fleetdoctor", ...args]).nothrow();
      const before = await plugin("diagnose");
      expect(before.text()).toContain("options-hash-mismatch");
      expect(before.exitCode).toBe(1);
      const heal = await plugin("heal", "--yes", "-o", "json");
      expect(heal.json().repairs).toContainEqual(expect.objectContaining({ outcome: "healed" }));
      const after = await plugin("diagnose");
      expect(after.text()).not.toContain("options-hash-mismatch");
      expect(after.exitCode).toBe(0);
    });
  });
});

/** A repository with the working tree's files, committed or not. */
async function gitUrl() {
  const repository = scratchFolder();
  const git = ["git", `--git-dir=${repository}`, `--work-tree=${ROOT}`];
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.org"];
  await $`git init --bare ${repository}`.quiet();
  await $`${git} add --all`.cwd(ROOT).quiet();
  await $`${git} ${author} commit --no-gpg-sign -m test`.quiet();
  return `git+file://${repository}`;
}

async function tarball() {
  const folder = scratchFolder();
  const [{ filename }] = await $`npm pack --json --pack-destination ${folder}`.cwd(ROOT).json();
  return join(folder, filename);
}

test.each([
  ["the tarball, with no install scripts,", tarball, ["--ignore-scripts"]],
  ["a git URL", gitUrl, []],
])(
  "npm install -g from %s gives a plugin that diagnoses",
  async (_, source, flags) => {
    const [prefix, folder] = [scratchFolder(), scratchFolder()];
    const quickly = ["--prefer-offline", "--no-audit", "--no-fund"];
    await $`npm install -g --prefix ${prefix} ${quickly} ${flags} ${await source()}`.cwd(folder).quiet();
    writeFileSync(join(folder, "bunfig.toml"), 'preload = ["./preload.js"]\n');
    writeFileSync(join(folder, "preload.js"), "process.exit(9)");
    writeFileSync(join(folder, ".env"), "KUBECONFIG=from-dotenv\n");
    const env = { PATH: dirname(Bun.which("readlink")), HOME: folder };
    const plugin = (...args: string[]) =>
      $`${join(prefix, "bin/kubectl-fleetdoctor")} ${args}`.cwd(folder).env(env).quiet().nothrow();

    const report = await plugin("diagnose", "-f", fixture(CORRUPTED));
    expect(report.text()).toContain("options-hash-mismatch");
    expect(report.exitCode).toBe(1);
    expect((await plugin("diagnose")).stderr.toString()).toContain(".kube/config");
  },
  300_000,
);
