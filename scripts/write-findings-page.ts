// `npm run docs`: writes docs/findings.md from the catalogue.
import { join } from "node:path";
import type { CatalogueEntry } from "../src/doctor/finding.ts";
import { CATALOGUE, OPT_INS } from "../src/systems/index.ts";
import { ROOT } from "./compile.ts";

export const FINDINGS_PAGE: string = join(ROOT, "docs", "findings.md");

function section({ code, summary, severity, object, details, repair }: CatalogueEntry): string {
  return `## ${code}\n\n${summary}\n\n${details}\n\n- **Severity:** ${severity}\n- **Object:** ${object}\n- **Repair:** ${repair}\n`;
}

export function findingsPage(): string {
  return [
    "# Findings\n",
    "`npm run docs` generates this page from the catalogue, which `kubectl fleetdoctor explain` also prints.\n",
    "| Code | Means |\n|---|---|",
    ...CATALOGUE.map(({ code, summary }) => `| [\`${code}\`](#${code}) | ${summary} |`),
    "\nThese repairs run only when `--allow` names them:\n",
    "| Action | Lets heal |\n|---|---|",
    ...Object.entries(OPT_INS).map(([action, risk]) => `| \`${action}\` | ${risk} |`),
    "",
    ...CATALOGUE.map(section),
  ].join("\n");
}

if (import.meta.main) await Bun.write(FINDINGS_PAGE, findingsPage());
