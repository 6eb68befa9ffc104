// What is kept of a look at a deployment's own objects, on the cluster that runs them.

import stableStringify from "json-stable-stringify";
import { sha256 } from "#encoding/digest.ts";
import { isMap } from "#encoding/json.ts";
import { yamlProblemIn } from "#encoding/yaml.ts";
import { decodeRecord } from "#helm/records.ts";
import { type KubeObject, type ObjectRef, POD, SECRET, type Secret } from "#kube/objects.ts";
import { type Source, sourceOf } from "#store/source.ts";
import type { Walk } from "#workloads/types.ts";
import type { BundleDeployment } from "../api/shapes.ts";
import { releaseStateOf } from "./downstream.ts";

export type LiveObjects = {
  /** The workloads that Fleet calls not ready, or that an error names. Where the agent does not look, all of them. */
  workloads: Walk[];
  /** The objects of the release that no longer exist. They are looked for only where the agent does not look. */
  missing?: ObjectRef[];
  /** The commit that last changed the workload in trouble, and the one that was deployed before it. */
  change?: { object: ObjectRef; commit: string; previous: string };
};

/** The store keeps it under the deployment's name. `readFor` is the deployment's state at the time. */
export type LiveRead = KubeObject & LiveObjects & { readFor: string };

/** A look holds for as long as the agent says the same. */
export function liveStateOf(deployment: BundleDeployment): string {
  return [releaseStateOf(deployment), deployment.status.ready, deployment.spec.paused].join(" ");
}

export const LIVE_OBJECTS: Source<LiveRead> = sourceOf(POD, {
  what: "workloads",
  slim: (object) => object as LiveRead,
});

export type RecordSpecs = KubeObject & {
  commit?: string;
  deployedAt?: string;
  /** A hash of the spec of each workload and hook, by `Kind/name`. */
  specs: Map<string, string>;
};

const WORKLOAD = /^(?:\{.*)?"?kind"?: ?"?(?:Deployment|StatefulSet|DaemonSet|Job|Pod)\b/m;

export const RECORD_SPECS: Source<RecordSpecs> = sourceOf(SECRET, {
  byNameOnly: true,
  slim(secret: Secret): RecordSpecs {
    const { chartAnnotations, deployedAt, manifests } = decodeRecord(secret);
    const commit = chartAnnotations["fleet.cattle.io/commit"];
    const workloads = manifests
      .flatMap((manifest) => manifest.split(/^---$/m))
      .filter((text) => WORKLOAD.test(text))
      .flatMap((text) => yamlProblemIn(text).documents ?? [])
      .filter(isMap);
    const specs = workloads.map(({ kind, metadata, spec }): [string, string] => [
      `${kind}/${isMap(metadata) && metadata.name}`,
      sha256(stableStringify(spec) ?? ""),
    ]);
    return {
      metadata: { name: secret.metadata.name },
      commit: typeof commit === "string" ? commit : undefined,
      deployedAt,
      specs: new Map(specs),
    };
  },
});
