// Checks a file's objects for fields of the wrong type, which an API server would have refused.

import { isExactInteger, isMap } from "#encoding/json.ts";
import { describeRef, type KubeObject, refOf, typeOf } from "#kube/objects.ts";
import type { Shape } from "#store/shape.ts";
import type { Source } from "#store/source.ts";
import { UserError } from "#support/errors.ts";

/** The check also removes the fields that are null, since Go reads those as absent. */
export function shapeChecker(sources: Source[]): (object: KubeObject) => void {
  const byType = Map.groupBy(sources, ({ resource }) => typeOf(resource));
  return (object: KubeObject): void => {
    for (const { shape = {} } of byType.get(typeOf(object)) ?? []) {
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
  if (typeof shape !== "object") {
    const type = isExactInteger(value) ? "number" : typeof value;
    return type === typeof shape
      ? undefined
      : ` must be ${typeof shape === "string" ? "text" : `a ${typeof shape}`}`;
  }
  if (!Array.isArray(shape))
    return isMap(value) ? faultInMap(value, shape as Record<string, Shape>) : " must be a map";
  if (!Array.isArray(value)) return " must be a list";
  const index = value.findIndex((item) => faultIn(item, shape[0]));
  return index < 0 ? undefined : `[${index}]${faultIn(value[index], shape[0])}`;
}

function faultInMap(map: Record<string, unknown>, shape: Record<string, Shape>): string | undefined {
  for (const key of Object.keys("*" in shape ? map : shape)) {
    if (map[key] === null) delete map[key];
    const fault = map[key] !== undefined && faultIn(map[key], shape["*"] ?? (shape[key] as Shape));
    if (fault) return `.${key}${fault}`;
  }
  return undefined;
}
