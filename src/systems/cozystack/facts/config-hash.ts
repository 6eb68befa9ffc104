// Mirrors computeConfigHash in Cozystack's internal/controller/applicationdefinition_controller.go.
import { sha256 } from "#encoding/digest.ts";
import { compareBytes, encodeStruct, type Struct } from "#encoding/go-json.ts";
import { LAYOUTS, type Layout } from "../api/layouts.ts";
import { releaseAnnotationsOf } from "../model/release-annotations.ts";
import type { Definition } from "../sources/index.ts";

/** Whether the hash covers the specs alone, or the `release.cozystack.io/*` annotations too. */
export const VARIANTS = ["spec", "annotations"] as const;
export type Variant = (typeof VARIANTS)[number];

export function configHash(definitions: Definition[], layout: Layout, variant: Variant): string {
  const view: Struct = { name: {}, spec: { struct: LAYOUTS[layout], always: {} }, annotations: {} };
  const elements = definitions
    .toSorted((a, b) => compareBytes(a.metadata.name, b.metadata.name))
    .map(({ metadata, spec }) => {
      const annotations = variant === "annotations" ? releaseAnnotationsOf(metadata) : undefined;
      return encodeStruct(view, { name: metadata.name, spec, annotations });
    });
  return sha256(`[${elements.join(",")}]`);
}
