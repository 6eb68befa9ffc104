// Scans many clusters, one for each kubeconfig context that a pattern matches.

import type { Host } from "#host.ts";
import { KubeClient } from "#kube/client.ts";
import { connectTo } from "#kube/connect/connect.ts";
import { loadKubeconfig } from "#kube/connect/kubeconfig.ts";
import { type ConfigOverrides, forContext } from "#kube/connect/overrides.ts";
import { chooseTarget } from "#kube/connect/target.ts";
import { Transport } from "#kube/transport.ts";
import type { Gap } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import { ConnectedCluster } from "./cluster.ts";
import { CLUSTER_TIMEOUT_MS, ClusterQueue } from "./cluster-queue.ts";
import { NotFoundError } from "./require-targets.ts";
import { type Scan, type ScanOptions, scan } from "./scan.ts";

/** A context that could not be scanned has a gap, and no scans. */
export type ContextScan = { context: string; scans: Scan[]; gap?: Gap };

export async function scanContexts(
  patterns: string[],
  { overrides, host }: { overrides: ConfigOverrides; host: Host },
  options: ScanOptions,
): Promise<ContextScan[]> {
  const kubeconfig = loadKubeconfig(overrides, host);
  const { observer } = options;
  const queue = new ClusterQueue(host.clock, (text) => observer?.progress(text));
  const scanOne = async (context: string): Promise<Scan[]> => {
    const connection = connectTo(
      chooseTarget(kubeconfig, forContext(overrides, context)),
      host,
      overrides.timeoutMs,
    );
    using cluster = new ConnectedCluster(new KubeClient(new Transport(connection, host.clock)), host);
    // Only the first answer has a short deadline: a large cluster's lists take their time.
    const reach = (): Promise<void> => cluster.client.ping(overrides.timeoutMs || CLUSTER_TIMEOUT_MS);
    const quiet = {
      progress(): void {},
      onRead(): void {},
      warn: (text: string) => observer?.warn(`${context}: ${text}`),
    };
    const scans = await queue.run(context, reach, () => scan(cluster, { ...options, observer: quiet }));
    return scans.map(({ confirmer: _, ...one }) => ({ ...one, context }));
  };
  const results = await Promise.all(
    matching([...kubeconfig.contexts.keys()], patterns).map((context) =>
      scanOne(context).then(
        (scans): ContextScan => ({ context, scans }),
        (error): ContextScan => ({ context, scans: [], gap: gapOf(context, error) }),
      ),
    ),
  );
  // A target may well be missing from some clusters. One that is in none was mistyped.
  const lacking = results.filter(({ gap }) => gap?.cause === "omitted");
  if (lacking.length === results.length)
    throw new UserError(`${lacking[0]?.gap?.reason}, in any of the contexts`);
  return results;
}

function gapOf(context: string, error: unknown): Gap {
  if (!(error instanceof UserError)) throw error;
  const isAbsent = error instanceof NotFoundError;
  return {
    what: "everything",
    context,
    cause: isAbsent ? "omitted" : "failed",
    reason: error.message,
    essential: !isAbsent,
  };
}

function matching(contexts: string[], patterns: string[]): string[] {
  // A context is no path: `*` must also match the slash in the names that EKS gives.
  const flat = (text: string): string => text.replaceAll("/", "\u001f");
  const matches = patterns.flatMap((pattern) => {
    const glob = new Bun.Glob(flat(pattern));
    const names = contexts.filter((name) => name === pattern || glob.match(flat(name)));
    if (names.length === 0) throw new UserError(`--contexts: no context matches "${pattern}"`);
    return names;
  });
  return [...new Set(matches)].sort(new Intl.Collator("en", { numeric: true }).compare);
}
