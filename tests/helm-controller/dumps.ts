import { expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "../support/binary.ts";
import type { ControlPlane } from "../support/control-plane.ts";
import { runHere } from "../support/in-process.ts";
import { collectionPath, ensureNamespace, recording } from "../support/objects.ts";
import { recordOf } from "../support/releases.ts";

export function writeDump(items) {
  const path = join(scratchFolder(), "dump.json");
  writeFileSync(path, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  return path;
}

/** Runs a command on dumps, each given as its objects, and returns its JSON. */
export async function offline(command: string | string[], ...dumps) {
  const files = dumps.flatMap((items) => ["-f", writeDump(items)]);
  const result = await runHere([command, files, "-o", "json"].flat());
  return { code: result.code, ...result.json };
}

export const find = (items, kind: string, name?: string) =>
  items.find((item) => item.kind === kind && (!name || item.metadata.name === name));

export const without = (items, ...kinds: string[]) => items.filter(({ kind }) => !kinds.includes(kind));

export const withoutManagedFields = (items) =>
  items.map((item) => ({ ...item, metadata: { ...item.metadata, managedFields: undefined } }));

/** A report's findings, as `severity code name`. */
export const brief = ({ findings }) =>
  findings.map(({ severity, code, object }) => `${severity} ${code} ${object.name}`).sort();

export const outcomes = ({ repairs }) => repairs.map(({ action, outcome }) => `${action} ${outcome}`).sort();

/** A recording in a namespace of its own, without what the server adds to a Job. */
export function recorded(file: string, namespace: string) {
  const items = without(recording(`helm-controller/${file}.json`), "Event");
  for (const { kind, metadata, spec } of items) {
    metadata.namespace = namespace;
    if (kind !== "Job") continue;
    delete spec.selector;
    spec.template.metadata.labels = {
      "helmcharts.helm.cattle.io/chart": metadata.labels["helmcharts.helm.cattle.io/chart"],
    };
  }
  return items;
}

/**
 * No Pod ran in a recording, and on a server a complete Job without a release is a fault. A Job's target
 * namespace is hashed and cannot be moved, so the copies of one recording share their releases.
 */
export async function installReleases(cluster: ControlPlane, items) {
  for (const { kind, spec, status } of items) {
    if (kind !== "Job" || !status?.succeeded) continue;
    const env = Object.fromEntries(
      spec.template.spec.containers[0].env.map(({ name, value }) => [name, value]),
    );
    const record = recordOf(env.NAME, "", { namespace: env.TARGET_NAMESPACE });
    await ensureNamespace(cluster, env.TARGET_NAMESPACE);
    expect([201, 409]).toContain((await cluster.send("POST", collectionPath(record), record)).status);
  }
}

export const at = (seconds: number) =>
  new Date(Date.parse("2027-01-01T00:00:00Z") + seconds * 1000).toISOString().replace(".000", "");

/** Dumps of a long-installed chart, each with a new, unfinished Job made at one of these seconds. */
export function series(file: string, seconds: number[], change = (_items, _index: number) => {}) {
  return seconds.map((second, index) => {
    const items = without(recording(`helm-controller/${file}.json`), "Event");
    const job = find(items, "Job");
    Object.assign(job.metadata, { uid: `job-${index}`, creationTimestamp: at(second) });
    job.status = {};
    change(items, index);
    return items;
  });
}
