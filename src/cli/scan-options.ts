// Turns the command line into the options of a scan: targets, selectors, settings and what to ignore.

import type { Acceptance } from "#analysis/accepted.ts";
import type { Scope, Settings } from "#analysis/analyzer.ts";
import type { Finding } from "#analysis/finding.ts";
import { ConnectedCluster } from "#engine/cluster.ts";
import type { ContextScan } from "#engine/contexts.ts";
import { type Scan, type ScanOptions, scan } from "#engine/scan.ts";
import { scanFiles, scanFilesOfClusters } from "#engine/scan-files.ts";
import type { Host } from "#host.ts";
import type { Resource } from "#kube/objects.ts";
import { SECRET } from "#kube/objects.ts";
import { parseSelector } from "#kube/selector.ts";
import { Progress } from "#report/progress.ts";
import { parseDuration } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { CATALOGUE, OPT_INS, SYSTEM_OPTIONS, SYSTEMS } from "#systems/index.ts";
import { AcceptFile } from "./accept-file.ts";
import type { Arguments } from "./command.ts";
import { overridesOf } from "./connection-options.ts";
import { downstreamOf } from "./downstream-options.ts";
import type { CONTEXTS, DOWNSTREAM, OBSERVE, SCAN, VERDICT } from "./options.ts";
import { unknown } from "./suggest.ts";
import { findType, parseTargets, parseType, validName } from "./targets.ts";

export type ScanArguments = Arguments<typeof SCAN & typeof VERDICT & typeof OBSERVE & typeof DOWNSTREAM> & {
  allow?: string[];
};

const FOR_ONE_CLUSTER: string[] = [
  ...["filename", "context", "cluster", "user", "server", "tls-server-name", "certificate-authority"],
  ...["insecure-skip-tls-verify", "token", "client-certificate", "client-key", "username", "password"],
  ...["downstream-context", "downstream-file"],
];

/** An empty `--accept` turns the environment's file off. */
export function acceptFileOf({ accept }: { accept?: string }, { env }: Host): AcceptFile | undefined {
  const path = accept ?? env.FLEETDOCTOR_ACCEPT;
  return path ? new AcceptFile(path) : undefined;
}

export function scanOptionsOf(
  args: ScanArguments,
  host: Host,
  acceptFile: AcceptFile | undefined = acceptFileOf(args, host),
): ScanOptions {
  if (args.filename && args.observe)
    throw new UserError("--observe needs a cluster; with files, give several -f dumps in order");
  if (args.now !== undefined && !args.filename)
    throw new UserError("--now needs -f; a cluster has its own clock");
  const needsSecrets = Object.keys(args).find((flag) => /^(downstream|all-secrets|values-from)/.test(flag));
  if (args["without-secrets"] && needsSecrets)
    throw new UserError(`--${needsSecrets} needs Secrets; leave out either it or --without-secrets`);
  for (const [name, value] of Object.entries(args))
    if (SYSTEM_OPTIONS[name]?.takesName && typeof value === "string") validName(value);
  const rules = listed(args.ignore).map(parseIgnoreRule);
  return {
    systems: SYSTEMS,
    scope: scopeOf(args),
    settings: {
      stuckAfterMs: parseDuration(args["stuck-after"] ?? "5m", "--stuck-after"),
      allow: allowedActions(args.allow),
      showsMessages: args["show-messages"],
      options: Object.fromEntries(
        Object.entries(args).filter(([name]) => Object.hasOwn(SYSTEM_OPTIONS, name)),
      ) as Settings["options"],
    },
    skippedKinds: skippedKindsOf(args),
    overridesStuckAfter: args["stuck-after"] !== undefined,
    now: args.now === undefined ? undefined : parseTime(args.now),
    isIgnored: (finding: Finding): boolean => rules.some((matches) => matches(finding)),
    accepted: (): Acceptance[] => acceptFile?.entries ?? [],
    observeMs: parseDuration(args.observe ?? "0", "--observe"),
    observer: new Progress(host),
  };
}

/** Scans the files that `-f` names, or else the cluster. */
export async function scanAsAsked(args: ScanArguments, host: Host): Promise<Scan[]> {
  const options = { ...scanOptionsOf(args, host), downstream: await downstreamOf(args, host) };
  if (args.filename) return scanFiles(args.filename, host, options);
  using cluster = await ConnectedCluster.connect(overridesOf(args), host);
  return await scan(cluster, options);
}

/** The same for a command that takes several clusters, in files or under `--contexts`. Without that flag there are no `contexts`. */
export async function scanEach(
  args: ScanArguments & Arguments<typeof CONTEXTS>,
  host: Host,
): Promise<{ scans: Scan[]; contexts?: ContextScan[] }> {
  if (args.filename && !args.contexts && !args["downstream-file"]) {
    const options = { ...scanOptionsOf(args, host), downstream: await downstreamOf(args, host) };
    return { scans: await scanFilesOfClusters(args.filename, host, options) };
  }
  if (!args.contexts) return { scans: await scanAsAsked(args, host) };
  const clash = FOR_ONE_CLUSTER.find((flag) => Object.hasOwn(args, flag));
  if (clash)
    throw new UserError(`--contexts scans many clusters, and --${clash} is for one; keep one of the two`);
  const options = { ...scanOptionsOf(args, host), downstream: await downstreamOf(args, host) };
  const { scanContexts } = await import("#engine/contexts.ts");
  const contexts = await scanContexts(args.contexts, { overrides: overridesOf(args), host }, options);
  return { scans: contexts.flatMap(({ scans }) => scans), contexts };
}

/** The values of a flag that may be repeated, or given as a list with commas. */
export function listed(values: string[] = []): string[] {
  return values.flatMap((list) => list.split(",")).map((value) => value.trim());
}

export function skippedKindsOf(args: { "without-secrets"?: boolean }): Resource[] {
  return args["without-secrets"] ? [SECRET] : [];
}

export function allowedActions(values: string[] | undefined): Set<string> {
  const actions = listed(values);
  const unknownName = actions.find((action) => !Object.hasOwn(OPT_INS, action));
  if (unknownName !== undefined) throw unknown("action", unknownName, Object.keys(OPT_INS));
  return new Set(actions);
}

/** A time without a zone would be read in this machine's, and so shift every age. */
function parseTime(text: string): number {
  const time = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/.test(text)
    ? Date.parse(text)
    : Number.NaN;
  if (Number.isNaN(time))
    throw new UserError(`--now: "${text}" is not a time with a zone; write it like 2026-01-02T03:04:05Z`);
  return time;
}

export function scopeOf(args: ScanArguments): Scope {
  const targets = parseTargets(args.words);
  const clusterSelector = args["cluster-selector"] ? parseSelector(args["cluster-selector"]) : undefined;
  return {
    namespace: namespaceOf(args),
    selector: args.selector ? parseSelector(args.selector) : undefined,
    clusterSelector,
    targets: clusterSelector && targets.length === 0 ? [{ type: parseType("cluster") }] : targets,
  };
}

export function namespaceOf(args: { namespace?: string; "all-namespaces"?: boolean }): string | undefined {
  return args["all-namespaces"] || !args.namespace ? undefined : validName(args.namespace);
}

export function unmatchedRules(rules: string[] | undefined, scans: Scan[]): string[] {
  const ignored = scans.flatMap((scan) => scan.ignored);
  return listed(rules).filter((rule) => !ignored.some(parseIgnoreRule(rule)));
}

function parseIgnoreRule(rule: string): (finding: Finding) => boolean {
  const [code = "", target] = rule.split("=");
  const codes = CATALOGUE.map((entry) => entry.code);
  if (!codes.includes(code)) throw unknown("finding code", code, codes, "explain");
  if (target === undefined) return (finding: Finding): boolean => finding.code === code;
  const [type = "", name] = target.split("/");
  if (!name) throw new UserError(`--ignore ${rule}: write CODE or CODE=TYPE/NAME`);
  // Findings also name kinds that are no target, such as a Secret.
  const kind = findType(type)?.resource?.kind.toLowerCase() ?? type.toLowerCase().replace(/s$/, "");
  return ({ code: found, object, about = object }: Finding): boolean =>
    found === code && [object, about].some((ref) => ref.kind.toLowerCase() === kind && ref.name === name);
}
