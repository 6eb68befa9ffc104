// `npm test [-- [--update] ARGUMENTS OF bun test]`: builds the binary, finds a control plane, runs the tests.
// `--update` rewrites the golden files. `--quick` leaves out what needs a server or a package install,
// and gives the property tests a sample of their inputs.
import { compile, ROOT } from "./compile.ts";
import { HOW_TO_INSTALL, hasControlPlane, installControlPlane } from "./control-plane-assets.ts";

const SKIPPED = `
${"!".repeat(100)}
SKIPPED: every test that needs a real API server, which includes all tests of writes.
${HOW_TO_INSTALL}
${"!".repeat(100)}`;

const isQuick = process.argv.includes("--quick");
const QUICK_FLAGS: string[] = ["--parallel", "--no-isolate", "--path-ignore-patterns=tests/packaging/**"];
const QUICK_ENV: Record<string, string> = {
  WITHOUT_SERVERS: "true",
  MODEL_SCHEDULES: "100",
  FUZZ_RUNS: "10",
};

await Promise.all([compile(), isQuick || installControlPlane()]);
const args = process.argv
  .slice(2)
  .flatMap((arg) => (arg === "--quick" ? QUICK_FLAGS : arg === "--update" ? [] : arg));
const tests = Bun.spawn([process.execPath, "test", "--timeout=120000", ...args], {
  cwd: ROOT,
  env: {
    ...(isQuick && QUICK_ENV),
    ...process.env,
    UPDATE_GOLDEN: process.argv.includes("--update") ? "true" : "",
  },
  stdio: ["ignore", "inherit", "inherit"],
});
process.exitCode = await tests.exited;
if (!isQuick && !hasControlPlane()) {
  console.error(SKIPPED);
  if (process.env.CI === "true") process.exitCode = 1;
}
