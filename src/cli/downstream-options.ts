import type { DownstreamOptions } from "#engine/downstream/index.ts";
import type { Host } from "#host.ts";
import { readInput } from "#input/input.ts";
import type { KubeObject } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import { SYSTEMS } from "#systems/index.ts";
import type { Arguments } from "./command.ts";
import { overridesOf } from "./connection-options.ts";
import type { DOWNSTREAM, FILES } from "./options.ts";

export async function downstreamOf(
  args: Arguments<typeof DOWNSTREAM & typeof FILES>,
  host: Host,
): Promise<DownstreamOptions | undefined> {
  const contexts = pairsOf(args["downstream-context"], "--downstream-context", "CONTEXT");
  const paths = pairsOf(args["downstream-file"], "--downstream-file", "FILE");
  const mode = args.downstream;
  if (!mode && contexts.length + paths.length === 0) return undefined;
  // The clusters will have moved on since the dump, and every commit since would look like a fault.
  if (args.filename && (mode || contexts.length > 0))
    throw new UserError("a dump cannot be compared with live clusters; with -f, use --downstream-file");
  const [repeated] =
    [...Map.groupBy([...contexts, ...paths], ([cluster]) => cluster)].find(
      ([, routes]) => routes.length > 1,
    ) ?? [];
  if (repeated) throw new UserError(`cluster ${repeated} is given more than one route`);
  const files: DownstreamOptions["files"] = new Map();
  for (const [cluster, path] of paths) files.set(cluster, { path, objects: await readDump(path, host) });
  return { mode, contexts: new Map(contexts), files, overrides: overridesOf(args), host };
}

function pairsOf(values: string[] = [], flag: string, what: string): [string, string][] {
  return values.map((value) => {
    const [, cluster, route = ""] = /^([^=]+)=(.+)$/s.exec(value) ?? [];
    if (!cluster) throw new UserError(`${flag}: write CLUSTER=${what}, not "${value}"`);
    return [cluster, route];
  });
}

async function readDump(path: string, host: Host): Promise<KubeObject[]> {
  const sources = SYSTEMS.flatMap(({ loader }) => loader.downstreamSources ?? []);
  const { objects, snapshots } = await readInput([path], host, { sources });
  if (snapshots.length > 0)
    throw new UserError(
      `${path} is a snapshot; --downstream-file takes a dump of the cluster's Secrets and ConfigMaps`,
    );
  return objects;
}
