// Checks a file's objects for fields of the wrong type, which an API server would have refused.

import { isExactInteger, isMap } from "#encoding/json.ts";
import { describeRef, type KubeObject, refOf, typeOf } from "#kube/objects.ts";
import { type Shape, TIME } from "#store/shape.ts";
import type { Source } from "#store/source.ts";
import { isTime } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";

const METADATA: Shape = {
  metadata: {
    creationTimestamp: TIME,
    deletionTimestamp: TIME,
    managedFields: [{ manager: "", subresource: "", time: TIME }],
  },
};

/**
 * The check also removes the fields that are null, since Go reads those as absent, and puts times into UTC,
 * since we compare them as text.
 */
export function shapeChecker(sources: Source[]): (object: KubeObject) => void {
  const byType = new Map<string, Shape[]>();
  for (const { resource, shape = {} } of sources)
    byType.getOrInsert(typeOf(resource), [METADATA]).push(shape);
  return (object: KubeObject): void => {
    for (const shape of byType.get(typeOf(object)) ?? []) {
      const fault = faultIn(object, shape)?.slice(1);
      if (fault)
        throw new UserError(
          `${describeRef(refOf(object.kind ?? "", object.metadata))} has a field of the wrong type: ${fault}`,
        );
    }
  };
}

/** The path of the first wrong field, and what it should be. */
function faultIn(value: unknown, shape: Shape): string | undefined {
  if (shape === null) return undefined;
  if (typeof shape !== "object") return faultInScalar(value, shape);
  if (!Array.isArray(shape))
    return isMap(value) ? faultInMap(value, shape as Record<string, Shape>) : " must be a map";
  if (!Array.isArray(value)) return " must be a list";
  const index = value.findIndex((item) => faultIn(item, shape[0]));
  return index < 0 ? undefined : `[${index}]${faultIn(value[index], shape[0])}`;
}

function faultInScalar(value: unknown, shape: string | number | boolean): string | undefined {
  const type = isExactInteger(value) ? "number" : typeof value;
  if (type !== typeof shape) return ` must be ${typeof shape === "string" ? "text" : `a ${typeof shape}`}`;
  return shape === TIME && value && !isTime(asRfc3339(value as string))
    ? ` must be a time such as ${TIME}`
    : undefined;
}

function faultInMap(map: Record<string, unknown>, shape: Record<string, Shape>): string | undefined {
  for (const key of Object.keys("*" in shape ? map : shape)) {
    const [value, expected] = [map[key], shape["*" in shape ? "*" : key] as Shape];
    if (value === null) delete map[key];
    if (value === null || value === undefined) continue;
    const fault = faultIn(value, expected);
    if (fault) return `.${key}${fault}`;
    if (expected === TIME) map[key] = inUtc(value as string);
  }
  return undefined;
}

/** PyYAML writes a space for the T, and strftime an offset without a colon. */
function asRfc3339(time: string): string {
  return time.replace(" ", "T").replace(/([+-]\d\d)(\d\d)$/, "$1:$2");
}

function inUtc(time: string): string {
  return /^$|T.*Z$/.test(time) ? time : new Date(asRfc3339(time)).toISOString().replace(".000Z", "Z");
}
