import { differingPaths } from "#encoding/diff.ts";
import { fromBase64, toBase64 } from "#encoding/digest.ts";
import { escapeCharacter } from "#encoding/escape.ts";
import { encodeValue } from "#encoding/go-json.ts";
import { isExactInteger, isMap, parseExactJson } from "#encoding/json.ts";
import { formatYaml, parseYaml } from "#encoding/yaml.ts";
import type { Era } from "../versions.ts";
import { ERAS } from "../versions.ts";
import type { Chain } from "./chain.ts";

export type KeyOrigin = {
  kind: "HelmChart" | "HelmChartConfig";
  field: "valuesContent" | "values" | "repoCA";
};

/** A key that the controller would write today. `source` is text, except for the field `values`. */
export type ExpectedKey = KeyOrigin & { key: string; source: unknown };

const KEYS: (KeyOrigin & { mounted?: string; projected: string })[] = [
  {
    kind: "HelmChart",
    field: "valuesContent",
    mounted: "values-01_HelmChart.yaml",
    projected: "HelmChartValuesContent",
  },
  { kind: "HelmChart", field: "values", projected: "HelmChartValues" },
  { kind: "HelmChart", field: "repoCA", mounted: "ca-file.pem", projected: "RepoCA" },
  {
    kind: "HelmChartConfig",
    field: "valuesContent",
    mounted: "values-10_HelmChartConfig.yaml",
    projected: "HelmChartConfigValuesContent",
  },
  { kind: "HelmChartConfig", field: "values", projected: "HelmChartConfigValues" },
];

export function expectedKeys({ chart, config }: Chain, era: Era): ExpectedKey[] {
  return KEYS.flatMap(({ kind, field, mounted, projected }) => {
    const key = ERAS[era].projectsKeys ? projected : mounted;
    const source = (kind === "HelmChart" ? chart : config)?.spec[field];
    const isSet = field === "values" ? source != null : Boolean(source);
    return key && isSet ? [{ kind, field, key, source }] : [];
  });
}

/** Text as `data` shows it: plain in era A's ConfigMap, else base64, which era C0 applied twice. */
export function toStored(text: string, era: Era): string {
  if (ERAS[era].usesConfigMap) return text;
  return toBase64(ERAS[era].encodesTwice ? toBase64(text) : text);
}

export function fromStored(stored: string, era: Era): string {
  if (ERAS[era].usesConfigMap) return stored;
  const text = fromBase64(stored).toString();
  return ERAS[era].encodesTwice ? fromBase64(text).toString() : text;
}

/** Text must be equal byte for byte. For `values` the controller's YAML is hard to imitate, so meaning counts. */
export function isCurrent({ field, source }: ExpectedKey, stored: string | undefined, era: Era): boolean {
  if (stored === undefined) return false;
  if (field !== "values") return stored === toStored(String(source), era);
  return meansTheSame(source, readYaml(fromStored(stored, era)));
}

/** Where a key's values differ from its source's. None if either is not a YAML map. */
export function driftingPaths({ field, source }: ExpectedKey, stored: string, era: Era): string[] {
  const wanted = field === "values" ? source : readYaml(String(source));
  const actual = readYaml(fromStored(stored, era));
  return isMap(wanted) && isMap(actual) ? differingPaths(wanted, actual) : [];
}

function readYaml(text: string): unknown {
  try {
    return parseYaml(text);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function meansTheSame(json: unknown, yaml: unknown): boolean {
  if (Array.isArray(json) && Array.isArray(yaml))
    return json.length === yaml.length && json.every((item, i) => meansTheSame(item, yaml[i]));
  if (isMap(json) && isMap(yaml))
    return Object.keys({ ...json, ...yaml }).every((key) => meansTheSame(json[key], yaml[key]));
  // Go leaves text such as a long 0x… address unquoted, because it overflows every integer type there.
  if (typeof json === "string" && isExactInteger(yaml))
    return /^[-+]?0[xob]/.test(json) && meansTheSame(parseYaml(json), yaml);
  if (isExactInteger(json) && isExactInteger(yaml)) return json.rawJSON === yaml.rawJSON;
  return asDouble(json) === asDouble(yaml);
}

function asDouble(value: unknown): unknown {
  return isExactInteger(value) ? Number(value.rawJSON) : value;
}

/** Often, but not always, the controller's very bytes. Only the Job's hash can say which. */
export function imitatedText({ field, source }: ExpectedKey): string {
  return field === "values" ? formatYaml(parseExactJson(encodeValue(source))) : String(source);
}

/** Differs from the controller's bytes, but never in meaning: JSON is YAML with every string quoted. */
export function faithfulText({ field, source }: ExpectedKey): string {
  if (field !== "values") return String(source);
  // YAML forbids these characters raw, or reads them as line breaks.
  const escaped = encodeValue(source).replace(/[\u007f-\u009f\ufeff\ufffe\uffff]/g, escapeCharacter);
  return `${escaped}\n`;
}
