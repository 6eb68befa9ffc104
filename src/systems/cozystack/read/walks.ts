// Follows a HelmRelease that Flux is waiting on, or cannot get past a webhook, to the containers.

import type { Settings } from "#analysis/analyzer.ts";
import { errorNamed } from "#analysis/errors/explain.ts";
import type { Collector } from "#store/collector.ts";
import { webhookServiceIn } from "#workloads/cures.ts";
import { keepWalks } from "#workloads/stored.ts";
import { isWalkable, walk, walkBehind, walkLabelled } from "#workloads/walk.ts";
import { helmReleaseFacts } from "../facts/helm-releases.ts";
import { HELM_RELEASES } from "../sources/helm-releases.ts";

export async function collectWalks({ store, reader }: Collector, { showsMessages }: Settings): Promise<void> {
  const options = { isDump: store.origin === "dump", showsMessages };
  const walks = store.list(HELM_RELEASES).flatMap((release) => {
    const { object, trouble, isSuspended } = helmReleaseFacts(release);
    if (!trouble || isSuspended) return [];
    const service = webhookServiceIn(trouble);
    if (service) return keepWalks(store, object, walkBehind(reader, service, options));
    const { kind, namespace, name } = errorNamed(trouble, "hook-failed", "hook-timeout")?.parts ?? {};
    if (kind && namespace && name && isWalkable({ kind }))
      return keepWalks(store, object, walk(reader, { kind, namespace, name }, options));
    if (!trouble.timeoutMs && !errorNamed(trouble, "wait-timeout")) return [];
    // Flux puts these labels on each object of a release.
    const labels = `helm.toolkit.fluxcd.io/name=${object.name},helm.toolkit.fluxcd.io/namespace=${object.namespace}`;
    const target = release.spec.targetNamespace || (object.namespace ?? "");
    return keepWalks(store, object, walkLabelled(reader, target, labels, options));
  });
  await Promise.all(walks);
}
