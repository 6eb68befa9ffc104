// Answers kubectl's completion protocol: one candidate a line, then a directive.

import type { TargetType } from "#analysis/analyzer.ts";
import { ConnectedCluster } from "#engine/cluster.ts";
import type { Host } from "#host.ts";
import { type KubeObject, NAMESPACE, type Resource } from "#kube/objects.ts";
import { JournalFolder } from "#repair/journal/folder.ts";
import { CATALOGUE, OPT_INS, TARGET_TYPES } from "#systems/index.ts";
import { EXPLAINED_WORDS } from "./catalogue.ts";
import type { Command } from "./command.ts";
import { COMMANDS, DEFAULT_COMMAND } from "./commands/index.ts";
import { type ConnectionFlags, overridesOf } from "./connection-options.ts";
import { allOptions, BARE_FLAGS, optionsOf, parseFlags } from "./parse.ts";
import { findType } from "./targets.ts";

const OFFER_FILES = 0;
const NO_SPACE = 2;
const NO_FILES = 4;
const FILE_FLAG = /^(filename|against|values-from|dir|kubeconfig|certificate-authority|client-.*)$/;
/** Candidates become part of a command line, so a name with anything else in it is not offered. */
const PLAIN_WORD = /^[\w@%+=:,./-]+$/;

type Line = {
  command: Command | undefined;
  words: string[];
  flags: ConnectionFlags & { namespace?: string };
  host: Host;
};

/** Never fails and never writes to standard error: the user is in the middle of typing. */
export async function complete(argv: string[], host: Host): Promise<void> {
  const typed = argv.at(-1) ?? "";
  const offered = await candidatesFor(argv.slice(0, -1), typed, host).catch((): string[] => []);
  // After `--flag=`, kubectl's shell scripts expect the value alone.
  const prefix = typed.replace(/^--?[\w-]+=/, "");
  const matching = [...new Set(offered)]
    .filter((word) => word.startsWith(prefix) && PLAIN_WORD.test(word))
    .sort();
  const needsMore = matching.length > 0 && matching.every((word) => word.endsWith("/"));
  const directive = offered === undefined ? OFFER_FILES : NO_FILES + (needsMore ? NO_SPACE : 0);
  host.out.write([...matching, `:${directive}\n`].join("\n"));
}

/** Gives undefined where the shell should offer files. */
async function candidatesFor(before: string[], typed: string, host: Host): Promise<string[] | undefined> {
  const options = allOptions();
  const flagNamed = (word: string = ""): string | undefined =>
    Object.entries(options).find(
      ([name, { alias, type }]) => type === "string" && (word === `--${name}` || word === `-${alias}`),
    )?.[0];
  const awaitsValue = BARE_FLAGS.has(before.at(-1) ?? "") ? undefined : flagNamed(before.at(-1));
  const { words, flags } = parseFlags(awaitsValue ? before.slice(0, -1) : before, options);
  const command = COMMANDS.find(({ name }) => name === words[0]);
  const line: Line = { command, words: command ? words.slice(1) : words, flags, host };
  const flag = awaitsValue ?? (typed.includes("=") ? flagNamed(typed.split("=")[0]) : undefined);
  if (flag) return FILE_FLAG.test(flag) ? undefined : valuesOfFlag(line, flag);
  if (typed.startsWith("-"))
    return Object.keys(optionsOf(command ?? DEFAULT_COMMAND)).map((name) => `--${name}`);
  return wordsOf(line, typed);
}

async function valuesOfFlag(line: Line, flag: string): Promise<string[]> {
  if (flag === "context" || flag === "contexts")
    return (await import("#kube/connect/connect.ts")).contextNames(overridesOf(line.flags), line.host);
  if (flag === "namespace") return liveNames(line, NAMESPACE);
  if (flag === "allow") return Object.keys(OPT_INS);
  if (flag === "ignore") return CATALOGUE.map(({ code }) => code);
  return optionsOf(line.command ?? DEFAULT_COMMAND)[flag]?.choices?.map(String) ?? [];
}

async function wordsOf(line: Line, typed: string): Promise<string[]> {
  const { command, words, host } = line;
  if (command?.words === "[CODE|CAUSE]") return EXPLAINED_WORDS;
  if (command?.words === "[RUN]") return JournalFolder.of(host).names();
  if (command && !command.words?.includes("TARGET")) return [];
  const [typeWord = "", name] = typed.split("/");
  if (name !== undefined)
    return (await namesOfType(line, findType(typeWord))).map((found) => `${typeWord}/${found}`);
  const leadingType = findType(words[0] ?? "");
  if (leadingType?.resource) return namesOfType(line, leadingType);
  const types = TARGET_TYPES.map((type) => (type.resource ? `${type.name}/` : type.name));
  return command || words.length > 0 ? types : [...COMMANDS.map((known) => known.name), ...types];
}

async function namesOfType(line: Line, type: TargetType | undefined): Promise<string[]> {
  if (!type?.resource) return [];
  const inNamespace = await liveNames(line, type.resource, line.flags.namespace);
  // `-n` may name a workspace, whose deployments are elsewhere.
  return inNamespace.length > 0 || !line.flags.namespace ? inNamespace : liveNames(line, type.resource);
}

async function liveNames({ flags, host }: Line, resource: Resource, namespace?: string): Promise<string[]> {
  // Nothing may prompt, print or hang here, an exec plugin included.
  const silent: Host = {
    ...host,
    err: { isTerminal: false, write(): void {} },
    stdin: { ...host.stdin, isTerminal: false },
  };
  using cluster = await ConnectedCluster.open(overridesOf({ "request-timeout": "3s", ...flags }), silent);
  const reduce = ({ metadata }: KubeObject): string => metadata.name;
  return (await cluster.client.list(resource, { namespace, metadataOnly: true }, { reduce })).items;
}
