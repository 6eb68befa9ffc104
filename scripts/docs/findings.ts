import type { CatalogueEntry } from "#analysis/finding.ts";
import { CATALOGUE, OPT_INS } from "#systems/index.ts";

const wrap = (text: string): string => Bun.wrapAnsi(text, 110);
const item = (text: string): string => `- ${Bun.wrapAnsi(text, 108).replaceAll("\n", "\n  ")}`;

const withMark = (cure: string, untested?: string): string =>
  untested ? `${cure} **Not run:** ${untested}` : cure;

function section({
  code,
  summary,
  severity,
  object,
  details,
  repair,
  untested,
  causes = {},
}: CatalogueEntry): string[] {
  const traits = [
    `**Severity:** ${severity}`,
    `**Object:** ${object}`,
    `**Cure:** ${withMark(repair, untested)}`,
  ];
  const ofCauses = Object.entries(causes).flatMap(([name, cause]) => [
    `### ${name}`,
    wrap(`Reported on the ${cause.object}. ${cause.summary}`),
    wrap(withMark(cause.cure, cause.untested)),
  ]);
  return [`## ${code}`, wrap(summary), wrap(details), traits.map(item).join("\n"), ...ofCauses];
}

export function findingsPage(): string {
  const blocks = [
    "# Findings",
    "`kubectl fleetdoctor explain` prints the same entries. `npm run docs` generates this page from them.",
    wrap("A test has run each cure beside the real controller, unless it is marked **Not run**."),
    CATALOGUE.map(({ code, summary }) => item(`[\`${code}\`](#${code}): ${summary}`)).join("\n"),
    "These repairs run only when `--allow` names them:",
    Object.entries(OPT_INS)
      .map(([action, risk]) => item(`\`${action}\`: ${risk}`))
      .join("\n"),
    ...CATALOGUE.flatMap(section),
  ];
  return `${blocks.join("\n\n")}\n`;
}
