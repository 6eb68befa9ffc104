import { ApiError } from "#kube/errors.ts";
import { pathOf } from "../support/objects.ts";

const isMap = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

export function merged(object, patch) {
  if (!isMap(patch)) return patch;
  const result = isMap(object) ? { ...object } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = merged(result[key], value);
  }
  return result;
}

/** An API server in memory: versions, generations, field managers and conflicts. Objects never change in place. */
export class ApiServer {
  readonly objects = new Map();
  /** Each write takes a second, so that no two have the same time. */
  now = Date.parse("2026-01-01T00:00:00Z");
  onChange = (_before, _after) => {};
  private version = 0;

  get = (object) => this.objects.get(pathOf(object));
  all = (kind: string) => [...this.objects.values()].filter((object) => object.kind === kind);

  create(object, manager: string) {
    if (this.get(object)) throw new ApiError(409, "already exists");
    return this.save(
      undefined,
      { ...object, metadata: { uid: `uid-${this.version}`, ...object.metadata } },
      manager,
    );
  }

  patch(object, patch, manager: string) {
    const before = this.get(object);
    if (!before) throw new ApiError(404, "not found");
    const { resourceVersion = before.metadata.resourceVersion } = patch.metadata ?? {};
    if (resourceVersion !== before.metadata.resourceVersion) throw new ApiError(409, "conflict");
    const after = merged(before, patch);
    return Bun.deepEquals(before, after)
      ? before
      : this.save(before, after, manager, "status" in patch ? "status" : undefined);
  }

  delete(object) {
    const before = this.get(object);
    if (this.objects.delete(pathOf(object))) this.onChange(before, undefined);
  }

  private save(before, object, manager: string, subresource?: string) {
    this.now += 1000;
    const others = (object.metadata.managedFields ?? []).filter(
      (entry) => entry.manager !== manager || entry.subresource !== subresource,
    );
    const hasNewSpec = before && !Bun.deepEquals(before.spec, object.spec);
    const metadata = {
      ...object.metadata,
      resourceVersion: `${++this.version}`,
      generation: object.spec && (object.metadata.generation ?? 1) + Number(hasNewSpec ?? 0),
      managedFields: [...others, { manager, subresource, time: new Date(this.now).toISOString() }],
    };
    const after = { ...object, metadata };
    this.objects.set(pathOf(after), after);
    this.onChange(before, after);
    return after;
  }
}
