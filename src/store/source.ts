import type { JsonMap } from "#encoding/json.ts";
import type { Query } from "#kube/client.ts";
import { slimMetadata } from "#kube/metadata.ts";
import type { KubeObject, Name, Resource } from "#kube/objects.ts";
import type { ObjectOf, Shape } from "./shape.ts";
import { specFieldsOf } from "./spec-fields.ts";

/**
 * One stream of objects that a system reads, the same from a cluster, a file or a watch. Its query narrows
 * lists and watches; a read by name ignores the selectors.
 */
export type Source<T extends KubeObject = KubeObject> = Query & {
  /** What reports call it when it could not be read, such as "secrets". */
  what: string;
  resource: Resource;
  /** Such as `log`. It matters only for the right that the source needs. */
  subresource?: string;
  /** Failing to read it makes the exit code 2. Otherwise it only adds detail. */
  essential?: boolean;
  /** Only ever read by name, so watch mode neither watches it nor needs the right to. */
  byNameOnly?: boolean;
  /** Listed when a check needs it, and never watched. */
  isUnwatched?: boolean;
  /** Watched during `--observe`; objects that a new one of the same name replaced are remembered. */
  observed?: boolean;
  /** What counts is the set of its objects, so a fresh read of one is a fresh list of all. */
  wholeSet?: boolean;
  /** An API server enforces the types of fields. A file is checked against this instead. */
  shape?: Shape;
  /** Keeps what checks need. Runs once for each object, as it arrives. */
  slim(object: KubeObject): T;
  /** An index for `Store.group`. */
  groupBy?(object: T): string | undefined;
};

/** One object of a source. */
export type Address = Name & {
  source: Source;
  /** Overrides the source's own setting. */
  essential?: boolean;
};

export function addressOf(source: Source, { namespace, name }: Name): Address {
  return { source, namespace, name };
}

/** Which of several clusters a result is about. With only one cluster, neither is set. */
export type Place = {
  /** The kubeconfig context, under `--contexts`. */
  context?: string;
  /** The file or folder, where `-f` holds several clusters. */
  file?: string;
};

/** Something that was not looked at, and why. */
export type Gap = Place & {
  what: string;
  /**
   * For decisions. `omitted` is from an input file, `skipped` was the user's choice, and `recorded` was a gap
   * when a snapshot was taken.
   */
  cause: "forbidden" | "failed" | "omitted" | "skipped" | "changing" | "recorded";
  /** For people. */
  reason: string;
  essential: boolean;
  /** The downstream cluster that it is about. */
  cluster?: string;
  /** What would get round it. */
  advice?: string;
};

export function skippedGap({ plural }: Resource): Gap {
  const reason = `--without-${plural}, so lost values and their hashes were not looked for`;
  return { what: plural, cause: "skipped", reason, essential: false };
}

/** A get, which has a name, a list or a watch. */
export type Read = Query & { name?: string; isWatch?: boolean };
export type FailedRead = Read & { gap: Gap };

export const NOT_IN_INPUT = "not in the input";

/** A kind that a check needs, and that a dump leaves out. */
export function notInInput({ what }: Source): Gap {
  return { what, cause: "omitted", reason: NOT_IN_INPUT, essential: true };
}

export function sourceOf<T extends KubeObject>(
  resource: Resource,
  details: Omit<Source<T>, "resource" | "what"> & { what?: string },
): Source<T> {
  return { what: resource.plural, resource, ...details };
}

/** A source's `shape`, and a `slim` that keeps the metadata and the fields that the shape names. */
export function keeping<S extends Record<string, Shape>>(
  shape: S,
  keepAnnotation?: (key: string) => boolean,
): Pick<Source<ObjectOf<S>>, "shape" | "slim"> {
  const fields = (object: JsonMap): [string, unknown][] =>
    Object.entries(shape).map(([name, part]) => {
      const value = object[name] as JsonMap | undefined;
      const isPicked = name === "spec" || name === "status";
      return [
        name,
        isPicked ? Object.fromEntries(Object.keys(part ?? {}).map((key) => [key, value?.[key]])) : value,
      ];
    });
  return {
    shape,
    slim: (object) =>
      ({
        metadata: slimMetadata(object, keepAnnotation),
        ...Object.fromEntries(fields(object)),
      }) as ObjectOf<S>,
  };
}

/** Also keeps what `diff` compares of the spec, which is all of it but the `noise`. */
export function withSpecFields<T extends KubeObject>(source: Source<T>, ...noise: string[]): Source<T> {
  return {
    ...source,
    slim: (object) => ({ specFields: specFieldsOf(object, noise), ...source.slim(object) }),
  };
}

export const METADATA_ONLY: Pick<Source, "metadataOnly" | "slim"> = { metadataOnly: true, ...keeping({}) };
