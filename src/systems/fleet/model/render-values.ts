// How Fleet makes one cluster's values: preprocessHelmValues in internal/cmd/controller/target/builder.go.

import { Sensitive } from "#analysis/sensitive.ts";
import { formatPath } from "#encoding/diff.ts";
import { encodeValue } from "#encoding/go-json.ts";
import { marshalYaml, type Path } from "#encoding/go-yaml/marshal.ts";
import { UNPRINTABLE } from "#encoding/go-yaml/unmarshal.ts";
import { isMap, type JsonMap } from "#encoding/json.ts";
import { CannotTell } from "#gotemplate/errors.ts";
import type { Functions } from "#gotemplate/signature.ts";
import { fromJson } from "#gotemplate/values.ts";
import { exported } from "../api/labels.ts";
import type { Cluster, Options } from "../api/shapes.ts";
import { TemplateBudget } from "./budget.ts";
import type { TemplateData } from "./template.ts";
import { functionsOf, LEFT_DELIMITER, type Rendering, type Unrendered, ValuesTemplate } from "./template.ts";

export const LABEL_PREFIX = "global.fleet.clusterLabels.";
const MAX_LABEL_DEPTH = 50;
/** Enough for the clusters that come out alike, and little to hold where each differs. */
const MAX_REMEMBERED = 64;

/** `json` is what Fleet hashes and stores. */
export type RenderedValues = Rendering<{ values: JsonMap; json: string }>;

/** Maps merge at every depth; anything else, lists included, is replaced. */
export function mergeValues(base: JsonMap, overlay: JsonMap): JsonMap {
  const merged = Object.entries(overlay).map(([key, value]) => {
    const under = Object.hasOwn(base, key) ? base[key] : undefined;
    return [key, isMap(under) && isMap(value) ? mergeValues(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

const labelsByCluster: WeakMap<Cluster, Record<string, string>> = new WeakMap();
const dataByCluster: WeakMap<Cluster, TemplateData> = new WeakMap();

function labelsOf(cluster: Cluster): Record<string, string> {
  return labelsByCluster.getOrInsertComputed(cluster, () =>
    exported(cluster.metadata.labels, ["fleet.cattle.io/", "management.cattle.io/"]),
  );
}

const preprocessed: WeakMap<Cluster, boolean> = new WeakMap();

/** Fleet leaves the values of a cluster without labels as they are, templates and all. */
export function isPreprocessed(cluster: Cluster): boolean {
  return preprocessed.getOrInsertComputed(cluster, () => Object.keys(labelsOf(cluster)).length > 0);
}

function dataOf(cluster: Cluster): TemplateData {
  const data = {
    ClusterName: cluster.metadata.name,
    ClusterNamespace: cluster.metadata.namespace,
    ClusterLabels: labelsOf(cluster),
    ClusterAnnotations: exported(cluster.metadata.annotations),
    ClusterValues: cluster.spec.templateValues ?? {},
  };
  return { value: fromJson(data), bytes: JSON.stringify(data).length };
}

/** The values after their labels are filled in, and the template that they make, if they hold one. */
type Labelled = {
  values: JsonMap;
  template?: ValuesTemplate;
  failed?: Unrendered;
  results: Map<string, RenderedValues>;
};
type Entry = [key: string, template: ValuesTemplate];

/** Renders one set of `helm` options for many clusters, and parses each of its templates once. */
export class ValuesRenderer {
  private readonly values: JsonMap;
  private readonly entries: Entry[];
  private readonly isTemplated: boolean;
  private readonly usedLabels: string[] = [];
  private readonly isTooDeep: boolean;
  private readonly labelled: Map<string, Labelled> = new Map();
  private unprocessed: RenderedValues | undefined;

  constructor(
    helm: Options["helm"],
    private readonly functions: Functions,
  ) {
    // Fleet holds every number as a float64.
    this.values = JSON.parse(JSON.stringify(helm?.values ?? {}));
    this.isTemplated = !helm?.disablePreProcess;
    this.entries = Object.entries((this.isTemplated && helm?.templateValues) || {}).map(([key, text]) => [
      key,
      new ValuesTemplate(text, functions, () => formatPath(["helm", "templateValues", key])),
    ]);
    withLabels(this.values, (label) => String(this.usedLabels.push(label)));
    this.isTooDeep = depthOf(this.values) > MAX_LABEL_DEPTH;
  }

  render(cluster: Cluster, budget: TemplateBudget = new TemplateBudget()): RenderedValues {
    if (!isPreprocessed(cluster)) {
      this.unprocessed ??= rendered(this.values);
      return this.unprocessed;
    }
    if (this.isTooDeep) return TOO_DEEP;
    const labels = labelsOf(cluster);
    const lookUp = (label: string): string => (Object.hasOwn(labels, label) && labels[label]) || "";
    const labelled = remember(this.labelled, this.usedLabels.map(lookUp).join("\n"), () =>
      this.prepare(withLabels(this.values, lookUp)),
    );
    try {
      return labelled.failed ?? this.renderTemplates(labelled, cluster, budget);
    } catch (error) {
      if (error instanceof CannotTell)
        return { state: "cannot-tell", reason: `spec.templateValues: ${error.message}` };
      throw error;
    }
  }

  /** The template runs over YAML text, which is why `port: ${ .ClusterValues.port }` gives a number. */
  private prepare(values: JsonMap): Labelled {
    const results = new Map<string, RenderedValues>();
    const json = JSON.stringify(values);
    // Fleet makes that text by reading their JSON as YAML, with or without a template.
    if (this.isTemplated && UNPRINTABLE.test(json)) return { values, results, failed: UNPRINTABLE_VALUES };
    if (!this.isTemplated || !json.includes(LEFT_DELIMITER)) return { values, results };
    const { text, paths } = marshalYaml(values);
    const pathAt = (line: number = 0): Path => paths[line - 1] ?? [];
    const template = new ValuesTemplate(text, this.functions, (line) =>
      formatPath(["helm", "values", ...pathAt(line)]),
    );
    const { syntaxError } = template;
    const parsesAsWritten = (): boolean =>
      !new ValuesTemplate(stringsIn(values).join("\n"), this.functions, String).syntaxError;
    return syntaxError && parsesAsWritten()
      ? { values, results, failed: { state: "failed", failure: { ...syntaxError, kind: "quoting" } } }
      : { values, results, template };
  }

  private renderTemplates(labelled: Labelled, cluster: Cluster, budget: TemplateBudget): RenderedValues {
    const { entries } = this;
    const changing = entries.find(([, template]) => template.changesData)?.[1];
    if (!changing && !labelled.template?.changesData)
      return run(labelled, entries, dataByCluster.getOrInsertComputed(cluster, dataOf), budget);
    const result = run(labelled, entries, dataOf(cluster), budget);
    if (!changing || entries.length === 1) return result;
    const reversed = run(labelled, entries.toReversed(), dataOf(cluster), budget);
    const outcome = (one: RenderedValues): string => (one.state === "rendered" ? one.json : one.state);
    return outcome(result) === outcome(reversed)
      ? result
      : changing.cannotTell(
          "it changes what other templateValues read, and Fleet renders them in a random order",
        );
  }
}

const TOO_DEEP: Unrendered = {
  state: "failed",
  failure: {
    kind: "too-deep",
    at: "helm.values",
    text: new Sensitive(`maximum recursion depth of ${MAX_LABEL_DEPTH} exceeded`),
  },
};

const UNPRINTABLE_VALUES: Unrendered = {
  state: "failed",
  failure: {
    kind: "control-character",
    at: "helm.values",
    text: new Sensitive("yaml: control characters are not allowed"),
  },
};

function run(
  { values, template, results }: Labelled,
  entries: Entry[],
  data: TemplateData,
  budget: TemplateBudget,
): RenderedValues {
  const ofValues = template?.execute(data, budget) ?? { state: "rendered", output: "" };
  const ofEntries = entries.map(([, entry]) => entry.execute(data, budget));
  const outputs = [ofValues, ...ofEntries].map((one) => (one.state === "rendered" ? one.output : undefined));
  const read = (): RenderedValues => {
    const own = template ? readMap(template, ofValues) : { state: "rendered" as const, value: values };
    const added = entries.map(([, entry], index) => readValue(entry, ofEntries[index] ?? ofValues));
    const all = [own, ...added];
    // One failure stops Fleet, whatever the other templates give.
    const unrendered =
      all.find(({ state }) => state === "failed") ?? all.find(({ state }) => state !== "rendered");
    if (unrendered) return unrendered as Unrendered;
    const [base, ...members] = all.map((one) => ("value" in one ? one.value : undefined));
    return rendered({
      ...(base as JsonMap),
      ...Object.fromEntries(entries.map(([key], index) => [key, members[index]])),
    });
  };
  if (outputs.includes(undefined)) return read();
  return remember(results, JSON.stringify([entries[0]?.[0], outputs]), read);
}

type Output = Rendering<{ output: string }>;

function readValue(template: ValuesTemplate, result: Output): Rendering<{ value: unknown }> {
  return result.state === "rendered" ? template.read(result.output) : result;
}

function readMap(template: ValuesTemplate, result: Output): Rendering<{ value: unknown }> {
  const read = readValue(template, result);
  if (read.state !== "rendered" || isMap(read.value)) return read;
  return read.value === null
    ? template.cannotTell("it gives nothing at all")
    : template.notYaml("it is not a map");
}

function rendered(values: JsonMap): RenderedValues {
  return { state: "rendered", values, json: encodeValue(values) };
}

function remember<T>(known: Map<string, T>, key: string, compute: () => T): T {
  if (known.size >= MAX_REMEMBERED && !known.has(key)) known.clear();
  return known.getOrInsertComputed(key, compute);
}

/** Only map values are replaced: a string directly in a list is not. */
function withLabels(values: JsonMap, lookUp: (label: string) => string): JsonMap {
  const descend = (value: unknown): unknown => (isMap(value) ? withLabels(value, lookUp) : value);
  const replaced = Object.entries(values).map(([key, value]) => {
    if (typeof value === "string" && value.startsWith(LABEL_PREFIX))
      return [key, lookUp(value.slice(LABEL_PREFIX.length))];
    return [key, Array.isArray(value) ? value.map(descend) : descend(value)];
  });
  return Object.fromEntries(replaced);
}

/** How many maps down Fleet looks for labels to fill in. */
function depthOf(values: JsonMap): number {
  return Object.values(values)
    .flat()
    .reduce((deepest: number, value) => (isMap(value) ? Math.max(deepest, 1 + depthOf(value)) : deepest), 0);
}

export function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.entries(value).flat().flatMap(stringsIn) : [];
}

const recent: Map<string, ValuesRenderer> = new Map();

/** A guess at one cluster's values. Undefined where Fleet would fail, or its result cannot be told. */
export function renderValues(
  values: JsonMap,
  helm: Options["helm"],
  cluster: Cluster,
  budget: TemplateBudget,
): JsonMap | undefined {
  const inputs = { values, templateValues: helm?.templateValues, disablePreProcess: helm?.disablePreProcess };
  const result = remember(
    recent,
    JSON.stringify(inputs),
    () => new ValuesRenderer(inputs, functionsOf()),
  ).render(cluster, budget);
  return result.state === "rendered" ? result.values : undefined;
}
