import type { Options } from "yargs";
import type { Command, OptionTable } from "#cli/command.ts";
import { COMMANDS } from "#cli/commands/index.ts";
import { CONNECTION_OPTIONS } from "#cli/connection-options.ts";

const cell = (text: string): string => text.replace(/[|*]/g, "\\$&");

function tableOf(options: OptionTable): string[] {
  const row = ([flag, { alias, describe = "", choices }]: [string, Options]): string => {
    const spelling = [alias && `\`-${alias}\``, `\`--${flag}\``].filter(Boolean).join(", ");
    const isListed = choices?.every((choice) => describe.includes(String(choice))) ?? true;
    return `| ${spelling} | ${cell(describe)}${isListed ? "" : `. The choices are ${choices?.join(", ")}`} |`;
  };
  const rows = Object.entries(options).map(row);
  return rows.length > 0 ? [["| Flag | Meaning |", "| --- | --- |", ...rows].join("\n")] : [];
}

function section({ name, words, summary, options, examples }: Command): string[] {
  const usage = ["kubectl fleetdoctor", name, words].filter(Boolean).join(" ");
  const lines = [usage, ...examples.map(([line, what]) => `kubectl fleetdoctor ${line}  # ${what}`)];
  // Only -A is hidden from the help and still has a use: it overrides -n.
  const isUseful = ([flag, { hidden }]: [string, Options]): boolean => !hidden || flag === "all-namespaces";
  const useful = Object.fromEntries(Object.entries(options).filter(isUseful));
  return [`## ${name}`, `${summary}.`, ["```sh", ...lines, "```"].join("\n"), ...tableOf(useful)];
}

const INTRODUCTION = `# Commands and flags

Usually you need no flag. Without a command, fleetdoctor runs \`diagnose\` on the cluster of your current context:

\`\`\`sh
kubectl fleetdoctor                               # find every fault
kubectl fleetdoctor bundle/web -n fleet-default   # check one Bundle
kubectl fleetdoctor heal --help -o wide           # list all flags of one command
\`\`\`

A TARGET is written TYPE/NAME, such as \`gitrepo/shop\` or \`cluster/edge-1\`. Flags must come after the word
\`fleetdoctor\`. The exit code is 0 if all is well, 1 if something was found, and 2 if the command could not run or
could not read what it needs. [Commands](commands.md) shows each command in use.`;

export function flagsPage(): string {
  const blocks = [
    INTRODUCTION,
    ...COMMANDS.flatMap(section),
    "## Connection flags",
    "Every command accepts these flags of kubectl. [Connecting](connecting.md) says how they are applied.",
    ...tableOf(CONNECTION_OPTIONS),
    "`npm run docs` generates this page from the commands.",
  ];
  return `${blocks.join("\n\n")}\n`;
}
