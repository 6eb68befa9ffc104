import type { Options } from "yargs";
import type { TargetType } from "#analysis/analyzer.ts";
import type { Printer } from "#report/printer.ts";
import { SYSTEM_OPTIONS, TARGET_TYPES } from "#systems/index.ts";
import type { Command } from "./command.ts";
import { COMMANDS } from "./commands/index.ts";
import { CONNECTION_OPTIONS } from "./connection-options.ts";

const PROGRAM = "kubectl fleetdoctor";

const FIRST_STEPS: [string, string][] = [
  ["", "what is broken, and what to run next"],
  ["heal bundle/web -n fleet-default", "show the plan, ask, repair"],
  ["COMMAND --help", "a command's flags"],
];

/** A screen of 24 lines has this many left for flags and examples. */
const ROOM = 19;
/** These flags lose their descriptions, in this order, until the rest fits on a screen. */
const RARE_FLAGS: string[] = [
  ...Object.keys(SYSTEM_OPTIONS),
  ...[
    "helm-ca-file",
    "helm-password-file",
    "helm-username",
    "now",
    "downstream-file",
    "downstream-context",
    "without-secrets",
    "cluster-selector",
    "selector",
    "ignore",
    "show-messages",
    "metrics-address",
  ],
];
const FOLDED_LINES = 3;

export function printOverview(printer: Printer): void {
  printer.line("Says why Rancher Fleet, helm-controller or Cozystack is stuck, and what cures it.");
  printer.line(["bold", "Usage:"], ` ${PROGRAM} [COMMAND] [TARGET...] [FLAGS]`);
  printer.line();
  printColumns(
    printer,
    COMMANDS.map(({ name, summary }) => [name, summary]),
  );
  printTargets(printer);
  printer.line("Exit code: 0 clean, 1 something was found, 2 could not run or could not look.");
  printExamples(printer, FIRST_STEPS);
}

export function printCommandHelp(printer: Printer, command: Command, isWide: boolean): void {
  const { name, words = "", summary, options, examples, targetTypes, isOffline } = command;
  printer.line(["bold", "Usage:"], ` ${[PROGRAM, name, words, "[FLAGS]"].filter(Boolean).join(" ")}`);
  printer.paragraph(`${summary}.`);
  if (words.includes("TARGET")) printTargets(printer, targetTypes);
  const shown = Object.entries(options).filter(([, option]) => !option.hidden);
  const folded = isWide ? [] : foldedFlags(command);
  printColumns(
    printer,
    shown
      .filter(([flag]) => !folded.includes(flag))
      .map(([flag, option]) => [spelling(flag, option), option.describe ?? ""]),
  );
  if (folded.length > 0)
    printer.paragraph(`${folded.map((flag) => `--${flag}`).join(", ")}: see --help -o wide.`, "  ");
  const usual = Object.entries<Options>(CONNECTION_OPTIONS).flatMap(([flag, { hidden }]) =>
    hidden ? [] : `--${flag}`,
  );
  if (!isOffline)
    printer.line(`  ${usual.join(", ")} and kubectl's other connection flags are accepted too.`);
  printExamples(printer, examples);
}

function foldedFlags({ options, examples, rareFlags = [] }: Command): string[] {
  const others = Object.keys(options).filter((flag) => !options[flag]?.hidden && !rareFlags.includes(flag));
  const excess = others.length + examples.length - ROOM;
  const rare = RARE_FLAGS.filter((flag) => others.includes(flag));
  return [...(excess > 0 ? rare.slice(0, excess + FOLDED_LINES) : []), ...rareFlags];
}

function spelling(flag: string, { alias }: Options): string {
  return `${alias ? `-${alias},` : "   "} --${flag}`;
}

function printTargets(printer: Printer, types: TargetType[] = TARGET_TYPES): void {
  const [named, bare] = [true, false].map((hasName) =>
    types
      .filter(({ resource }) => Boolean(resource) === hasName)
      .map(({ name, aliases }) => aliases?.[0] ?? name),
  );
  printer.paragraph([`TARGET: TYPE/NAME (${named?.join(" ")})`, ...(bare ?? [])].join(" or ").concat("."));
}

function printExamples(printer: Printer, examples: [string, string][]): void {
  printer.line(["bold", "Examples:"]);
  printColumns(
    printer,
    examples.map(([words, what]) => [`${PROGRAM} ${words}`, `# ${what}`]),
  );
}

function printColumns(printer: Printer, rows: [string, string][]): void {
  const width = Math.max(...rows.map(([left]) => left.length)) + 2;
  for (const [left, right] of rows) printer.paragraph(right, `  ${left.padEnd(width)}`);
}
