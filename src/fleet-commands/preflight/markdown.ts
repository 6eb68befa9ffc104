// A plan as a pull-request comment. Names stand in code, so that none becomes a link, a mention or HTML.

import { idOf } from "#kube/objects.ts";
import { code, fenced } from "#report/markdown.ts";
import { Printer } from "#report/printer.ts";
import { someOf } from "#support/words.ts";
import { describeTransition, headlinesOf } from "./objects/report.ts";
import { summarize } from "./report.ts";
import type { Forecast } from "./types.ts";

const MAX_ROWS = 50;
/** GitHub takes 65,536 characters in a comment. The details get what the table and the headlines leave. */
const MAX_LENGTH = 55_000;

/** `print` writes the details, as it would to a terminal. */
export function formatMarkdown(
  forecast: Forecast,
  failures: string[],
  print: (printer: Printer) => void,
): string {
  const lines: string[] = [];
  print(new Printer({ isTerminal: false, write: (text: string): void => void lines.push(text) }, {}));
  let details = lines.join("");
  const above = [...tableOf(forecast), ...headlinesIn(forecast)];
  const room = Math.max(0, MAX_LENGTH - above.join("\n\n").length);
  if (details.length > room)
    details = `${details.slice(0, details.lastIndexOf("\n", room) + 1).trimEnd()}\n(Cut here. -o wide prints the whole plan.)\n`;
  const isOpen = forecast.problems.some(({ severity }) => severity !== "info");
  return [
    "### Fleet plan",
    summarize(forecast),
    ...(failures.length > 0 ? [`**Fails:** ${someOf(failures.map(code), 10)}.`] : []),
    ...above,
    `<details${isOpen ? " open" : ""}><summary>Details</summary>`,
    fenced("text", details.trimEnd()),
    "</details>\n",
  ].join("\n\n");
}

/** The deletions, chart versions and images of each Bundle. They are never cut. */
function headlinesIn({ bundles, deletions }: Forecast): string[] {
  const items = [...deletions, ...bundles].flatMap((one) => {
    const charts = ("changes" in one ? one.changes : []).flatMap(({ chart }) =>
      chart ? `chart ${describeTransition(chart)}` : [],
    );
    const lines = [...new Set([...one.rendered.flatMap(headlinesOf), ...charts])].sort();
    return lines.length > 0 ? [`- ${code(idOf(one))}`, ...lines.map((line) => `  - ${code(line)}`)] : [];
  });
  return items.length > 0 ? [items.join("\n")] : [];
}

function tableOf({ bundles, deletions }: Forecast): string[] {
  const changed = bundles.filter(({ verdict, stops }) => verdict !== "unchanged" || stops);
  const rows = [
    ...changed.map(({ verdict, stops, clusters: { gained, updated, lost }, ...name }) => [
      cell(idOf(name)),
      stops ? "**stops**" : verdict.replace("refused", "**refused**"),
      ...[gained, updated, lost].map(({ length }) => length),
    ]),
    ...deletions.map((deletion) => [cell(idOf(deletion)), "**delete**", 0, 0, deletion.releases.length]),
  ];
  if (rows.length === 0) return [];
  const header = [
    ["Bundle", "Plan", "Clusters gained", "Updated", "Lost"],
    ["---", "---", "--:", "--:", "--:"],
  ];
  const table = [...header, ...rows.slice(0, MAX_ROWS)].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  return rows.length > MAX_ROWS ? [table, `And ${rows.length - MAX_ROWS} more.`] : [table];
}

const cell = (text: string): string => code(text).replaceAll("|", "\\|");
