import type { Options } from "yargs";
import type { Command, OptionTable } from "#cli/command.ts";
import { COMMANDS } from "#cli/commands/index.ts";
import { CONNECTION_OPTIONS } from "#cli/connection-options.ts";

const cell = (text: string): string => text.replace(/[|*]/g, "\\$&");

function tableOf(options: OptionTable): string[] {
  const row = ([flag, { alias, describe = "", choices }]: [string, Options]): string => {
    const spelling = [alias && `\`-${alias}\``, `\`--${flag}\``].filter(Boolean).join(", ");
    const isListed = choices?.every((choice) => describe.includes(String(choice))) ?? true;
    return `| ${spelling} | ${cell(describe)}${isListed ? "" : `. One of ${choices?.join(", ")}`} |`;
  };
  const rows = Object.entries(options).map(row);
  return rows.length > 0 ? [["| Flag | Meaning |", "| --- | --- |", ...rows].join("\n")] : [];
}

function section({ name, words, summary, options, examples }: Command): string[] {
  const usage = ["kubectl fleetdoctor", name, words].filter(Boolean).join(" ");
  const lines = [usage, ...examples.map(([line, what]) => `kubectl fleetdoctor ${line}  # ${what}`)];
  return [`## ${name}`, `${summary}.`, ["```sh", ...lines, "```"].join("\n"), ...tableOf(options)];
}

export function flagsPage(): string {
  const blocks = [
    "# Commands and flags",
    "`--help -o wide` prints the same. `npm run docs` generates this page from the commands.",
    ...COMMANDS.flatMap(section),
    "## Connection flags",
    "Every command takes these. [Connecting](connecting.md) gives the rules.",
    ...tableOf(CONNECTION_OPTIONS),
  ];
  return `${blocks.join("\n\n")}\n`;
}
