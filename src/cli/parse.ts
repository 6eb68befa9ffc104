import type { Options } from "yargs";
import yargs from "yargs/yargs";
import { UserError } from "#support/errors.ts";
import { TARGET_TYPES } from "#systems/index.ts";
import type { Arguments, Command, OptionTable } from "./command.ts";
import { COMMANDS, DEFAULT_COMMAND } from "./commands/index.ts";
import { CONNECTION_OPTIONS } from "./connection-options.ts";
import { unknown } from "./suggest.ts";
import { findType } from "./targets.ts";

const EVERYWHERE = {
  ...CONNECTION_OPTIONS,
  help: { type: "boolean", alias: "h", hidden: true },
  version: { type: "boolean", hidden: true },
} as const satisfies OptionTable;

const PARSER = {
  "boolean-negation": false,
  "camel-case-expansion": false,
  "dot-notation": false,
  "parse-numbers": false,
  "parse-positional-numbers": false,
  "strip-aliased": true,
} as const;

export type Invocation = {
  command: Command;
  /** False where the default command stands in. */
  isNamed: boolean;
  args: Arguments<OptionTable> & { help?: boolean; version?: boolean };
};

export function optionsOf(command: Command): OptionTable {
  return { ...command.options, ...EVERYWHERE };
}

/** Every flag of every command: enough to tell the words from the values of flags. */
export function allOptions(): OptionTable {
  return Object.assign({}, ...COMMANDS.map(optionsOf));
}

export function parseCommandLine(argv: string[]): Invocation {
  const { words, flags } = parseFlags(argv, allOptions());
  const isHelp = words[0] === "help";
  const [first, ...rest] = isHelp ? words.slice(1) : words;
  const named = COMMANDS.find(({ name }) => name === first);
  if (!named && first !== undefined && !first.includes("/") && !findType(first)) {
    throw unknown(
      "command",
      first,
      [...COMMANDS, ...TARGET_TYPES].map(({ name }) => name),
    );
  }
  const command = named ?? DEFAULT_COMMAND;
  const args = { help: isHelp, ...validated(flags, optionsOf(command)), words: named ? rest : words };
  if (!command.words && args.words.length > 0)
    throw new UserError(`${command.name} takes no "${args.words[0]}"`);
  return { command, isNamed: named !== undefined, args } as Invocation;
}

export function parseFlags(
  argv: string[],
  options: OptionTable,
): { words: string[]; flags: Record<string, unknown> } {
  // The rest of each option is applied once the command is known. With `array`, yargs would refuse `-f -`.
  const lenient = Object.entries(options).map(([name, { type, alias, requiresArg }]) => [
    name,
    { type, alias, requiresArg },
  ]);
  const {
    _: words,
    $0,
    ...flags
  } = yargs(argv.map(spelledOut))
    .parserConfiguration(PARSER)
    .detectLocale(false)
    .help(false)
    .version(false)
    .options(Object.fromEntries(lenient) as OptionTable)
    .fail((message) => {
      throw new UserError(
        message.replace(
          /^Not enough arguments following: (.*)/,
          (_, name) => `${dashed(name)} needs a value`,
        ),
      );
    })
    .parseSync();
  return { words: words.map(String), flags };
}

/** The flags whose value may be left out. As with kubectl, it must then follow an equals sign. */
export const BARE_FLAGS: Map<string, string> = new Map([
  ["--dry-run", "--dry-run=client"],
  ["--downstream", "--downstream=auto"],
]);

/** kubectl's habits, which yargs reads otherwise: `-ojson`, and a bare flag before a target. */
function spelledOut(word: string): string {
  return BARE_FLAGS.get(word) ?? word.replace(/^-([flnos])(?!=)(.+)$/s, "-$1=$2");
}

function validated(flags: Record<string, unknown>, options: OptionTable): Record<string, unknown> {
  const given = Object.entries(flags).map(([name, value]) => {
    const option: Options | undefined = Object.hasOwn(options, name) ? options[name] : undefined;
    if (!option) throw unknownFlag(name, options);
    // As with kubectl, the last of a repeated flag wins.
    const values = [value].flat();
    const kept = option.array ? values : values.at(-1);
    const choices = option.choices?.map(String);
    if (choices && !choices.includes(String(kept)))
      throw unknown(`value of ${dashed(name)}`, String(kept), choices);
    return [name, kept];
  });
  return Object.fromEntries(given);
}

/** The parser has replaced a short flag by its long name, and the user may know only the short one. */
function unknownFlag(name: string, options: OptionTable): UserError {
  const { alias } = (Object.hasOwn(allOptions(), name) && allOptions()[name]) || {};
  return alias
    ? new UserError(`this command takes no -${alias} (${dashed(name)}); see its --help`)
    : unknown("flag", dashed(name), Object.keys(options).map(dashed));
}

function dashed(name: string): string {
  return name.length === 1 ? `-${name}` : `--${name}`;
}
