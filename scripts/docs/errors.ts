import { ERROR_NAMES, ERRORS, type ErrorName } from "#analysis/errors/catalogue.ts";
import { ERROR_GUIDE } from "#analysis/errors/guide.ts";
import { ERROR_CURES } from "#systems/cozystack/checks/error-cures.ts";
import { ERROR_CURES as FLEET_CURES } from "#systems/fleet/checks/cures/error-cures.ts";
import { ERROR_CURES as HELM_CONTROLLER_CURES } from "#systems/helm-controller/checks/error-cures.ts";
import { isErrorCureRun } from "./cures-run.ts";

const SYSTEMS: [system: string, code: string, cures: Record<ErrorName, unknown>][] = [
  ["Fleet", "rollout-stalled", FLEET_CURES],
  ["helm-controller", "helm-job-stuck", HELM_CONTROLLER_CURES],
  ["Cozystack", "helmrelease-not-ready", ERROR_CURES],
];

const INTRODUCTION = `# Known errors

When an install fails, fleetdoctor reads the controller's message. If it knows the error, the finding says it in
plain words, and prints the steps that cure it. \`-o wide\` and \`-o json\` give the error's name under \`errors\`.
You can look that name up on this page, or in the terminal:

\`\`\`console
$ kubectl fleetdoctor explain quota
quota
  Means     ${ERROR_GUIDE.quota[0]}
  ...
  Cure      ${ERROR_GUIDE.quota[1]}
\`\`\`

Prefer the steps that the finding prints, because they name your objects. [Printed commands](printed-commands.md)
has the rules that those steps keep.

## What each error means

Most errors can pass by themselves, so they count as a fault only after \`--stuck-after\`. Waiting cannot cure an
error that is marked **At once**. When Fleet's agent reports one of those, it is a fault at once.`;

const ON_TESTS = `## Which cures have been tested

This table has the errors for which a system prints steps of its own.

- **Run** means that a test has followed the steps beside the real controller, and has seen the next change arrive.
- **Not run** means that tests check the text of the steps, and try each kubectl command that writes on an API
  server. No test has followed them beside the real controller.
- An empty cell means that the system has no steps of its own for the error. The finding then gives the general
  steps for its cause.`;

const tableOf = (header: string[], rows: string[][]): string =>
  [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");

export function errorsPage(): string {
  const meanings = ERROR_NAMES.toSorted().map((name) => {
    const [meaning, cure] = ERROR_GUIDE[name];
    return [`\`${name}\``, ERRORS[name].canPassByItself ? meaning : `${meaning} **At once.**`, cure];
  });
  const tested = ERROR_NAMES.toSorted()
    .map((name) => [
      `\`${name}\``,
      ...SYSTEMS.map(([, code, cures]) => {
        if (cures[name] === "none") return "";
        return isErrorCureRun(code, name) ? "Run" : "Not run";
      }),
    ])
    .filter((row) => row.slice(1).some(Boolean));
  const blocks = [
    INTRODUCTION,
    tableOf(["Error", "Meaning", "Usual cure"], meanings),
    ON_TESTS,
    tableOf(["Error", ...SYSTEMS.map(([system]) => system)], tested),
    "`npm run docs` generates this page.",
  ];
  return `${blocks.join("\n\n")}\n`;
}
