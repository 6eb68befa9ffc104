// `preflight` and `render` share these: a commit's Bundles, and the cluster or dump that they meet.

import { ConnectedCluster } from "#engine/cluster.ts";
import { COMMIT_SOURCES } from "#fleet-commands/preflight/collect.ts";
import type { Commit } from "#fleet-commands/preflight/commit.ts";
import { commitIn } from "#fleet-commands/preflight/commit.ts";
import type { Host } from "#host.ts";
import { type Input, readInput } from "#input/input.ts";
import { Progress } from "#report/progress.ts";
import type { Arguments, OptionTable } from "./command.ts";
import { overridesOf } from "./connection-options.ts";
import { MESSAGES, NAMESPACE, VALUE, VALUES } from "./options.ts";
import { namespaceOf } from "./scan-options.ts";
import { validName } from "./targets.ts";

export const COMMIT = {
  filename: { ...VALUES, alias: "f", describe: "The output of fleet apply -o - (- is stdin)" },
  against: { ...VALUES, describe: "Take the clusters and what runs from this dump, not from the cluster" },
  repo: { ...VALUE, describe: "Give the Bundles the targets and labels of this GitRepo" },
  ...NAMESPACE,
  namespace: { ...NAMESPACE.namespace, describe: "Use this Fleet workspace" },
  ...MESSAGES,
  "fleet-namespace": { ...VALUE, describe: "The namespace of Fleet's controller (default: look for it)" },
} as const satisfies OptionTable;

type CommitArguments = Arguments<typeof COMMIT>;

export function readObjects(paths: string[], host: Host): Promise<Input> {
  const progress = new Progress(host);
  return readInput(paths, host, { sources: COMMIT_SOURCES, warn: (message) => progress.warn(message) });
}

export function commitOf(args: CommitArguments, input: Input): Commit {
  return commitIn(input, { repo: args.repo && validName(args.repo), workspace: namespaceOf(args) });
}

/** Runs `work` on the dump of `--against`, or else on the cluster. */
export async function withClusterOrDump<T>(
  args: CommitArguments,
  host: Host,
  work: (live: ConnectedCluster | Input) => Promise<T>,
): Promise<T> {
  if (args.against) return work(await readObjects(args.against, host));
  using cluster = await ConnectedCluster.connect(overridesOf(args), host);
  return await work(cluster);
}

export function fleetNamespaceOf({ "fleet-namespace": name }: CommitArguments): string | undefined {
  return name && validName(name);
}
