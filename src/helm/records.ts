// Helm keeps one record for each revision of a release: pkg/storage/driver/secrets.go and util.go.

import { gunzipSync } from "node:zlib";
import { fromBase64 } from "#encoding/digest.ts";
import { isMap, type JsonMap, nestsDeeperThan } from "#encoding/json.ts";
import { MAX_NESTING } from "#encoding/json-splitter.ts";
import { lastWrite, latest } from "#kube/metadata.ts";
import type { KubeObject, Name, Secret } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";

export const RECORD_SELECTOR = "owner=helm";

/** A record is at most 1 MiB packed, and real ones unpack to a tenth of this or less. */
const MAX_UNPACKED_MIB = 64;

/** What a record's labels say, so that its body need not be read. */
export type Revision = { revision: number; status: string; since?: string };

/** What is read of a record's body. The chart, which is most of it, is not. */
export type RecordBody = {
  /** The values that Helm was given, without the chart's defaults. */
  config: JsonMap;
  chartVersion: string;
  chartAnnotations: JsonMap;
  deployedAt?: string;
  /** Of a failed revision, Helm's error. It can quote values. */
  description: string;
  /** A rollback copies the values and the chart from an earlier revision. */
  isRollback: boolean;
  rolledBackTo?: number;
  hasTemplates: boolean;
  /** The release's manifest, and then that of each hook. They hold values. */
  manifests: string[];
  /** Helm 4 made it with server-side apply, and by default applies the next revision that way too. */
  isServerSide: boolean;
};

export function recordNameOf({ namespace, name }: Name, revision: number | string): Name {
  return { namespace, name: `sh.helm.release.v1.${name}.v${revision}` };
}

/** Newest first. */
export function revisionsOf(records: KubeObject[]): Revision[] {
  const revisions = records.map(({ metadata }) => {
    const { version, status = "", modifiedAt } = metadata.labels ?? {};
    const modified = new Date(Number(modifiedAt) * 1000).toJSON()?.replace(".000", "");
    // Helm copies the previous revision's labels, so `modifiedAt` can be older than the record itself.
    const since = latest(modified, metadata.creationTimestamp, lastWrite(metadata)?.time);
    return { revision: Number(version), status, since };
  });
  return revisions.filter(({ revision }) => revision > 0).sort((a, b) => b.revision - a.revision);
}

/** No error quotes the record, which holds the values. */
export function decodeRecord({ data }: Secret): RecordBody {
  const { config, info, chart, manifest, hooks, apply_method: method } = mapOf(unpack(data?.release ?? ""));
  if (!isMap(info) || !isMap(chart)) throw new UserError("its record is not a Helm release");
  if (nestsDeeperThan(MAX_NESTING, config))
    throw new UserError(`its values nest deeper than ${MAX_NESTING} levels, which is the limit`);
  const { version, annotations } = mapOf(chart.metadata);
  return {
    config: mapOf(config),
    chartVersion: String(version),
    chartAnnotations: mapOf(annotations),
    deployedAt: typeof info.last_deployed === "string" ? info.last_deployed : undefined,
    description: String(info.description ?? ""),
    isRollback: String(info.description).startsWith("Rollback"),
    rolledBackTo: Number(/^Rollback to (\d+)/.exec(String(info.description))?.[1]) || undefined,
    hasTemplates: Array.isArray(chart.templates) && chart.templates.length > 0,
    manifests: [manifest, ...(Array.isArray(hooks) ? hooks.map((hook) => mapOf(hook).manifest) : [])].map(
      String,
    ),
    isServerSide: method === "ssa",
  };
}

function unpack(release: string): unknown {
  try {
    // Helm encodes it once, and the API once more.
    const packed = fromBase64(fromBase64(release).toString("latin1"));
    return JSON.parse(gunzipSync(packed, { maxOutputLength: MAX_UNPACKED_MIB * 1024 ** 2 }).toString());
  } catch (error) {
    throw new UserError(
      (error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE"
        ? `its record unpacks to more than ${MAX_UNPACKED_MIB} MiB, which is the limit`
        : "its record is not gzipped JSON",
    );
  }
}

function mapOf(value: unknown): JsonMap {
  return isMap(value) ? value : {};
}
