import type { KubeClient } from "#kube/client.ts";
import { FIELD_MANAGER } from "#kube/metadata.ts";
import { EVENT } from "#kube/objects.ts";
import { collectionPath, withParameters } from "#kube/paths.ts";
import type { RepairResult } from "#repair/outcome.ts";
import type { Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";

/** Leaves a Kubernetes Event on the object of a repair, where `kubectl describe` shows it. */
export async function recordEvent(
  client: KubeClient,
  known: { store: Store; sources: Source[] },
  report: RepairResult,
): Promise<void> {
  const { repair, outcome, reason } = report;
  const { object } = repair;
  const sources = known.sources.filter(({ resource }) => resource.kind === object.kind);
  const uid = sources.map((source) => known.store.get(source, object)?.metadata.uid).find(Boolean);
  const time = new Date(client.transport.serverTime()).toISOString();
  const isTrouble = outcome === "failed" || outcome === "skipped";
  const body = {
    metadata: { generateName: `${object.name.slice(0, 50).replace(/[.-]+$/, "")}-` },
    involvedObject: { apiVersion: sources[0]?.resource.apiVersion, ...object, uid },
    type: isTrouble ? "Warning" : "Normal",
    reason:
      { failed: "RepairFailed", skipped: "RepairPaused", pending: "RepairPending" }[outcome as string] ??
      "Repaired",
    message: `${repair.code ?? "requested"}: ${repair.action.name} ${outcome}. ${isTrouble ? reason : [repair.summary, repair.caveat].filter(Boolean).join(" ")}`,
    source: { component: FIELD_MANAGER },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
  const path = withParameters(collectionPath(EVENT, object.namespace ?? "default"), {
    fieldManager: FIELD_MANAGER,
  });
  await client.write({ method: "POST", path, body });
}
