// What a user whose reads were forbidden can run instead.

import { mayAll } from "#kube/access.ts";
import type { KubeClient } from "#kube/client.ts";
import { RANCHER_PATH } from "#kube/connection.ts";
import { SECRET } from "#kube/objects.ts";
import type { Gap } from "#store/source.ts";
import type { Scan } from "./scan.ts";

const isRefusal = ({ cause, essential, cluster }: Gap): boolean =>
  cause === "forbidden" && essential && !cluster;

export async function withRightsAdvice<T extends Scan>(client: KubeClient, scans: T[]): Promise<T[]> {
  const refused = scans.filter(({ gaps }) => gaps.some(isRefusal));
  if (refused.length === 0) return scans;
  const namespace = await usableNamespace(client, refused).catch(() => undefined);
  const lacksOnlySecrets = refused.every(({ gaps }) =>
    gaps.filter(isRefusal).every(({ what }) => what === SECRET.plural),
  );
  const flag = namespace
    ? `You have these rights in ${namespace}: add -n ${namespace}.`
    : lacksOnlySecrets && "Add --without-secrets to check all the rest.";
  const isRancher = RANCHER_PATH.test(client.transport.connection.server);
  const ofRancher = refused.flatMap(({ system, gaps, scope }) =>
    isRancher
      ? (system.loader.adviseOnRancher?.(gaps.filter(isRefusal), scope.namespace ?? namespace) ?? [])
      : [],
  );
  const advice = [flag, ...ofRancher].filter(Boolean).join(" ") || undefined;
  return scans.map((one) => ({
    ...one,
    gaps: one.gaps.map((gap) => (isRefusal(gap) ? { ...gap, advice } : gap)),
  }));
}

/** Only a namespace in which the server says that some system's first forbidden list would work. */
async function usableNamespace(client: KubeClient, refused: Scan[]): Promise<string | undefined> {
  const resources = refused.flatMap(({ system, gaps, scope }) => {
    const first = system.loader.sources.find(({ what }) =>
      gaps.some((gap) => isRefusal(gap) && gap.what === what),
    );
    return first && !scope.namespace ? first.resource : [];
  });
  const usual = refused.flatMap(({ system }) => system.loader.usualNamespaces ?? []);
  for (const namespace of new Set([client.transport.connection.namespace ?? [], usual].flat()))
    for (const resource of resources)
      if (await mayAll(client, [{ resource, verbs: ["list"] }], namespace)) return namespace;
  return undefined;
}
