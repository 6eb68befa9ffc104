// `npm run demo`: builds the binary and runs it on the example incident, with no cluster.
import { relative } from "node:path";
import { BINARY, compile, ROOT } from "./compile.ts";

const INCIDENT = "docs/examples/incident.json";
const FAULTS_FOUND = 1;

await compile();
for (const args of [["diagnose"], ["heal", "--dry-run"]]) {
  const command = [relative(ROOT, BINARY), ...args, "-f", INCIDENT];
  console.log(`\n$ ${command.join(" ")}`);
  const exitCode = await Bun.spawn([BINARY, ...command.slice(1)], {
    cwd: ROOT,
    stdio: ["ignore", "inherit", "inherit"],
  }).exited;
  if (exitCode !== FAULTS_FOUND) process.exitCode = 1;
}
