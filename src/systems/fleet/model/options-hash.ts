// The options hash inside a deploymentID: DeploymentID in internal/cmd/controller/options/calculate.go.

import { sha256 } from "#encoding/digest.ts";
import { encodeStruct, fields, hasOnlyKnownFields, type Struct, Verbatim } from "#encoding/go-json.ts";
import type { Options } from "../api/shapes.ts";
import type { Behaviour, FleetVersion } from "../versions.ts";
import type { EncodedValues } from "./values-hash.ts";

const KEY_REF: Struct = { name: { always: "" }, ...fields("namespace", "key") };
const HELM_HEAD: Struct = {
  ...fields("chart", "repo", "releaseName", "version", "timeoutSeconds", "values", "templateValues"),
  valuesFrom: { struct: { configMapKeyRef: { struct: KEY_REF }, secretKeyRef: { struct: KEY_REF } } },
  ...fields("force", "takeOwnership", "maxHistory"),
};
const HELM_TAIL: Struct = fields(
  "waitForJobs",
  "atomic",
  "disablePreProcess",
  "disableDNS",
  "skipSchemaValidation",
  "disableDependencyUpdate",
);
const COMPARE_PATCH: Struct = {
  ...fields("kind", "apiVersion", "namespace", "name"),
  operations: { struct: fields("op", "path", "value") },
  ...fields("jsonPointers"),
};
const SELECTOR: Struct = {
  ...fields("matchLabels"),
  matchExpressions: { struct: { key: { always: "" }, operator: { always: "" }, ...fields("values") } },
};
const YAML: Struct = { yaml: { struct: fields("overlays") } };
const KUSTOMIZE: Struct = { kustomize: { struct: fields("dir") } };
const DIFF: Struct = { diff: { struct: { comparePatches: { struct: COMPARE_PATCH } } } };
const CORRECT_DRIFT: Struct = { correctDrift: { struct: fields("enabled", "force", "keepFailHistory") } };

/** Fleet 0.11 and 0.12. */
const L1: Struct = {
  ...fields("defaultNamespace", "namespace"),
  ...KUSTOMIZE,
  helm: { struct: { ...HELM_HEAD, ...fields("valuesFiles"), ...HELM_TAIL } },
  ...fields("serviceAccount", "forceSyncGeneration"),
  ...YAML,
  ...DIFF,
  ...fields("keepResources", "deleteNamespace"),
  ignore: { struct: fields("conditions"), always: {} },
  ...CORRECT_DRIFT,
  ...fields("namespaceLabels", "namespaceAnnotations", "deleteCRDResources"),
};
/** Fleet 0.10, where these two maps are pointers, and so are written even when empty. */
const L1_POINTERS: Struct = {
  ...L1,
  namespaceLabels: { pointer: true },
  namespaceAnnotations: { pointer: true },
};
/** Fleet 0.13 and 0.14. */
const L2: Struct = {
  ...YAML,
  ...KUSTOMIZE,
  ...fields("defaultNamespace", "namespace"),
  helm: { struct: { ...fields("valuesFiles"), ...HELM_HEAD, ...HELM_TAIL } },
  ...fields("serviceAccount"),
  createNamespace: { pointer: true },
  ...fields("forceSyncGeneration"),
  ...DIFF,
  ...fields("keepResources", "deleteNamespace"),
  ignore: { struct: fields("conditions") },
  ...CORRECT_DRIFT,
  ...fields("namespaceLabels", "namespaceAnnotations", "deleteCRDResources"),
  downstreamResources: { struct: fields("kind", "name") },
  overwrites: { struct: fields("name", "namespace", "kind") },
  allowedTargetNamespaceSelector: { struct: SELECTOR },
};
/** Fleet 0.15 leaves `diff` out of the hash, and 0.16 `correctDrift` as well. */
const { diff: _diff, ...L3 } = L2;
const { correctDrift: _correctDrift, ...L4 } = L3;

/** Objects outlive upgrades, so one cluster can hold IDs of several layouts. Newest first. */
const LAYOUTS: Record<Behaviour["optionsLayout"], Struct> = {
  "0.16": L4,
  "0.15": L3,
  "0.13": L2,
  "0.11": L1,
  "0.10": L1_POINTERS,
};

/** The layout that this version of Fleet hashes with. Where the version is unknown: every layout. */
export function layoutsOf(version: FleetVersion): Struct[] {
  return version.possible("optionsLayout").map(({ optionsLayout }) => LAYOUTS[optionsLayout]);
}

/** Encoded JSON never holds a raw NUL, so one can hold the place of the values. */
const VALUES_SLOT = "\0";

/** The one hash that Fleet makes of these options in this layout, given the JSON of their values, if any. */
export function hasherOf(options: Options, layout: Struct): (values?: string) => string {
  const encode = (helm: unknown): string => `${encodeStruct(layout, { ...options, helm })}\n`;
  const withSlot = encode({ ...options.helm, values: new Verbatim(VALUES_SLOT) });
  const [before = "", after = ""] = withSlot.split(VALUES_SLOT);
  return (values) => (values === undefined ? sha256(encode(options.helm)) : sha256(before, values, after));
}

/** Every way in which Fleet may have encoded one set of options. */
export class OptionsEncodings {
  /** The text before and after the values. */
  private readonly withValues: [string, string][];
  private readonly withoutValues: string[];
  /** Without templates, each deployment of a Bundle has the same values as the one before. */
  private lastProof?: { values: EncodedValues; optionsHash: string };

  /** `ofBundle` is the Bundle's own spec, whose namespace maps may be the ones that were hashed. */
  constructor(options: Options, ofBundle: Options = {}) {
    const encode = (values: string | undefined): string[] =>
      namespaceVariants(options, ofBundle).flatMap((variant) => {
        const helm =
          values === undefined
            ? variant.helm && { ...variant.helm, values }
            : { ...variant.helm, values: new Verbatim(values) };
        return Object.values(LAYOUTS).map((layout) => `${encodeStruct(layout, { ...variant, helm })}\n`);
      });
    this.withValues = [...new Set(encode(VALUES_SLOT))].map(
      (text) => text.split(VALUES_SLOT) as [string, string],
    );
    this.withoutValues = [...new Set([undefined, "{}", "null"].flatMap(encode))].map((text) => sha256(text));
  }

  /** Whether these values, byte for byte, are the ones that the hash was made from. */
  proves(values: EncodedValues, optionsHash: string): boolean {
    if (values.length === 0) return this.withoutValues.includes(optionsHash);
    if (this.lastProof?.optionsHash === optionsHash && this.lastProof.values === values) return true;
    const isProven = this.withValues.some(
      ([before, after]) => sha256(before, { base64: values }, after) === optionsHash,
    );
    if (isProven) this.lastProof = { values, optionsHash };
    return isProven;
  }

  /** The hash that the newest Fleet would make, to show beside one that nothing reproduces. */
  newestHash(values: EncodedValues): string {
    const [before = "", after = ""] = this.withValues[0] ?? [];
    return values.length === 0 ? (this.withoutValues[0] ?? "") : sha256(before, { base64: values }, after);
  }
}

/** Deployments share their options, so a Bundle of 500 encodes them once. */
const encoded: WeakMap<Options, { labels: unknown; annotations: unknown; encodings: OptionsEncodings }> =
  new WeakMap();

export function encodingsOf(options: Options, ofBundle: Options = {}): OptionsEncodings {
  const { namespaceLabels: labels, namespaceAnnotations: annotations } = ofBundle;
  const known = encoded.get(options);
  if (known && known.labels === labels && known.annotations === annotations) return known.encodings;
  const encodings = new OptionsEncodings(options, ofBundle);
  encoded.set(options, { labels, annotations, encodings });
  return encodings;
}

/** After hashing, Fleet copies every target's namespace labels and annotations into the stored options. */
function namespaceVariants(options: Options, ofBundle: Options): Options[] {
  const choices = (
    field: "namespaceLabels" | "namespaceAnnotations",
  ): (Record<string, string> | undefined)[] => [...new Set([options[field], ofBundle[field], undefined])];
  return choices("namespaceLabels").flatMap((namespaceLabels) =>
    choices("namespaceAnnotations").map((namespaceAnnotations) => ({
      ...options,
      namespaceLabels,
      namespaceAnnotations,
    })),
  );
}

export function hasNamespaceMaps(options: Options): boolean {
  return Object.keys({ ...options.namespaceLabels, ...options.namespaceAnnotations }).length > 0;
}

export function hasOnlyKnownOptions(options: Options): boolean {
  return hasOnlyKnownFields(L2, options);
}
