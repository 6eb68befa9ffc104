import { ERROR_NAMES, ERRORS, type ErrorName } from "#analysis/errors/catalogue.ts";
import { RELEASE_REMEDIES } from "#systems/cozystack/checks/release-remedies.ts";
import { REMEDIES as FLEET_REMEDIES } from "#systems/fleet/checks/cures/remedies.ts";
import { REMEDIES as HELM_CONTROLLER_REMEDIES } from "#systems/helm-controller/checks/remedies.ts";
import { isRemedyRun } from "./cures-run.ts";

const SYSTEMS: [code: string, remedies: Record<ErrorName, unknown>][] = [
  ["rollout-stalled", FLEET_REMEDIES],
  ["helm-job-stuck", HELM_CONTROLLER_REMEDIES],
  ["helmrelease-not-ready", RELEASE_REMEDIES],
];

const INTRODUCTION = `# Known errors

A finding about a failed install lists the errors that it recognises in \`evidence.errors\`, and prints a remedy
for each. [Printed commands](printed-commands.md) has the rules that those remedies keep. \`npm run docs\`
generates this page.

- **At once** means that waiting cannot cure the error. When Fleet's agent reports it, the finding does not wait
  for \`--stuck-after\`.
- **Run** means that a test has followed the remedy beside the real controller, and has seen the next change
  arrive.
- **Not run** means that only the text of the remedy is tested, and that each of its kubectl commands that
  writes has been tried on an API server.
- An empty cell means that the system has no remedy of its own for the error. The finding then gives the general
  steps for its cause.`;

export function errorsPage(): string {
  const rows = ERROR_NAMES.map((name) => [
    `\`${name}\``,
    ERRORS[name].canPassByItself ? "" : "At once",
    ...SYSTEMS.map(([code, remedies]) => {
      if (remedies[name] === "none") return "";
      return isRemedyRun(code, name) ? "Run" : "Not run";
    }),
  ]).filter((row) => row.slice(2).some(Boolean));
  const header = ["Error", "Counts", "Fleet", "helm-controller", "Cozystack"];
  const table = [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  return `${INTRODUCTION}\n\n${table.join("\n")}\n`;
}
