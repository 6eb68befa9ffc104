// `npm test [-- [--update] ARGUMENTS OF bun test]`: builds the binary, finds a control plane, runs the tests.
// `--update` rewrites the golden files.
import { compile, ROOT } from "./compile.ts";
import { hasControlPlane, installControlPlane } from "./control-plane-assets.ts";

const SKIPPED = `
${"!".repeat(100)}
SKIPPED: every test that needs a real API server, which includes all tests of writes.
etcd, kube-apiserver and kubectl were not found. Put them on PATH or in KUBEBUILDER_ASSETS, or install
micromamba, mamba or conda and they will be fetched from conda-forge.
${"!".repeat(100)}`;

await Promise.all([compile(), installControlPlane()]);
const args = process.argv.slice(2).filter((arg) => arg !== "--update");
const tests = Bun.spawn([process.execPath, "test", "--timeout=120000", ...args], {
  cwd: ROOT,
  env: { ...process.env, UPDATE_GOLDEN: process.argv.includes("--update") ? "true" : "" },
  stdio: ["ignore", "inherit", "inherit"],
});
process.exitCode = await tests.exited;
if (!hasControlPlane()) {
  console.error(SKIPPED);
  if (process.env.CI === "true") process.exitCode = 1;
}
