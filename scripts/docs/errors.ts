import { ERROR_NAMES, ERRORS, type ErrorName } from "#analysis/errors/catalogue.ts";
import { ERROR_CURES } from "#systems/cozystack/checks/error-cures.ts";
import { ERROR_CURES as FLEET_CURES } from "#systems/fleet/checks/cures/error-cures.ts";
import { ERROR_CURES as HELM_CONTROLLER_CURES } from "#systems/helm-controller/checks/error-cures.ts";
import { isErrorCureRun } from "./cures-run.ts";

const SYSTEMS: [code: string, cures: Record<ErrorName, unknown>][] = [
  ["rollout-stalled", FLEET_CURES],
  ["helm-job-stuck", HELM_CONTROLLER_CURES],
  ["helmrelease-not-ready", ERROR_CURES],
];

const INTRODUCTION = `# Known errors

A finding about a failed install lists the errors that it recognises in \`evidence.errors\`, and prints a cure
for each. [Printed commands](printed-commands.md) has the rules that those cures keep. \`npm run docs\`
generates this page.

- **At once** means that waiting cannot cure the error. When Fleet's agent reports it, the finding does not wait
  for \`--stuck-after\`.
- **Run** means that a test has followed the cure beside the real controller, and has seen the next change
  arrive.
- **Not run** means that only the text of the cure is tested, and that each of its kubectl commands that
  writes has been tried on an API server.
- An empty cell means that the system has no cure of its own for the error. The finding then gives the general
  steps for its cause.`;

export function errorsPage(): string {
  const rows = ERROR_NAMES.map((name) => [
    `\`${name}\``,
    ERRORS[name].canPassByItself ? "" : "At once",
    ...SYSTEMS.map(([code, cures]) => {
      if (cures[name] === "none") return "";
      return isErrorCureRun(code, name) ? "Run" : "Not run";
    }),
  ]).filter((row) => row.slice(2).some(Boolean));
  const header = ["Error", "Counts", "Fleet", "helm-controller", "Cozystack"];
  const table = [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  return `${INTRODUCTION}\n\n${table.join("\n")}\n`;
}
