import { FORMATS } from "#report/document.ts";
import { SYSTEM_OPTIONS } from "#systems/index.ts";
import type { OptionTable } from "./command.ts";

export const VALUE = { type: "string", requiresArg: true } as const;
export const VALUES = { ...VALUE, array: true } as const;

export const OUTPUT = {
  output: {
    ...VALUE,
    alias: "o",
    choices: FORMATS,
    describe: "Print as table (default), wide, json or yaml",
  },
} as const satisfies OptionTable;

export const NAMESPACE = {
  namespace: { ...VALUE, alias: "n", describe: "Look only in this workspace or namespace (default: all)" },
  "all-namespaces": {
    type: "boolean",
    alias: "A",
    hidden: true,
    describe: "Look in all namespaces, which is the default; overrides -n",
  },
} as const satisfies OptionTable;

export const FILES = {
  filename: {
    ...VALUES,
    alias: "f",
    describe: "Read this dump, snapshot or folder instead of a cluster (- is stdin)",
  },
} as const satisfies OptionTable;

const OF_SYSTEMS = Object.entries(SYSTEM_OPTIONS).map(([name, option]) => [
  name,
  { ...option, ...(option.choices || option.takesName ? VALUE : { type: "boolean" }) },
]);

/** Every command that scans takes these. */
export const SCAN = {
  ...NAMESPACE,
  selector: { ...VALUE, alias: "l", describe: "Look only at objects with these labels" },
  "cluster-selector": { ...VALUE, describe: "Look only at Fleet clusters with these labels" },
  ...FILES,
  now: { ...VALUE, describe: "With -f: count ages up to this time, like 2026-01-02T03:04:05Z" },
  "stuck-after": { ...VALUE, describe: "How long a wait may last before it is a fault (default 5m)" },
  "without-secrets": { type: "boolean", describe: "Read no Secrets, and check everything else" },
  ...(Object.fromEntries(OF_SYSTEMS) as Record<never, never>),
} as const satisfies OptionTable;

export const DOWNSTREAM = {
  downstream: {
    ...VALUE,
    choices: ["auto", "secret"],
    describe: "Read the downstream clusters too (=secret: with Fleet's kubeconfigs)",
  },
  "downstream-context": {
    ...VALUES,
    describe: "Reach a downstream cluster by a context: CLUSTER=CONTEXT; repeatable",
  },
  "downstream-file": {
    ...VALUES,
    describe: "Read a downstream cluster from a dump: CLUSTER=FILE; repeatable",
  },
} as const satisfies OptionTable;

export const CONTEXTS = {
  contexts: { ...VALUES, describe: "Scan every kubeconfig context that matches, like 'shop-*'" },
} as const satisfies OptionTable;

export const MESSAGES = {
  "show-messages": { type: "boolean", describe: "Print the controllers' own errors, which may quote values" },
} as const satisfies OptionTable;

export const SHOW_VALUES = {
  "show-values": { type: "boolean", describe: "Print the values, which may be secret" },
} as const satisfies OptionTable;

export const MARKDOWN_OUTPUT = {
  output: {
    ...OUTPUT.output,
    choices: [...FORMATS, "markdown"],
    describe: "Print as table (default), wide, json, yaml or markdown",
  },
} as const satisfies OptionTable;

export const ACCEPT = {
  accept: { ...VALUE, describe: "Do not count the problems in this file (default: $FLEETDOCTOR_ACCEPT)" },
} as const satisfies OptionTable;

export const VERDICT = {
  ...ACCEPT,
  ...MESSAGES,
  "fail-on": {
    ...VALUE,
    choices: ["error", "warning", "never"],
    describe: "When to exit 1: on an error (default), on a warning, or never",
  },
  ignore: { ...VALUES, describe: "Leave findings out: CODE, or CODE=TYPE/NAME for one object; repeatable" },
} as const satisfies OptionTable;

export const OBSERVE = {
  observe: { ...VALUE, describe: "First watch this long (like 30s), to see Jobs that keep being replaced" },
} as const satisfies OptionTable;

export const CONSENT = {
  yes: { type: "boolean", alias: "y", describe: "Do not ask before writing; needed if there is no terminal" },
  "dry-run": {
    ...VALUE,
    choices: ["none", "client", "server"],
    describe: "Only show the plan; with =server, the API server also checks each write",
  },
} as const satisfies OptionTable;

/** Keeps these flags out of a command's help. It still takes them, so that one set of flags serves every command. */
export function withHidden<Table extends OptionTable>(options: Table, ...flags: string[]): Table {
  const entries = Object.entries(options).map(([flag, option]) => [
    flag,
    flags.includes(flag) ? { ...option, hidden: true } : option,
  ]);
  return Object.fromEntries(entries);
}
