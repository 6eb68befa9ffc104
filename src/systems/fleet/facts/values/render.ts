// How Fleet makes one cluster's values: preprocessHelmValues in internal/cmd/controller/target/builder.go.
import { isMap, type JsonMap } from "#encoding/json.ts";
import { formatYaml, parseYaml } from "#encoding/yaml.ts";
import { type Cluster, exported, type Options } from "../../objects.ts";
import { renderTemplate, TemplateError } from "./template.ts";

const LABEL_PREFIX = "global.fleet.clusterLabels.";

/** Maps merge at every depth; anything else, lists included, is replaced. */
export function mergeValues(base: JsonMap, overlay: JsonMap): JsonMap {
  const merged = Object.entries(overlay).map(([key, value]) => {
    const under = Object.hasOwn(base, key) ? base[key] : undefined;
    return [key, isMap(under) && isMap(value) ? mergeValues(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

/** Undefined where a template uses more than we can render. */
export function renderValues(values: JsonMap, helm: Options["helm"], cluster: Cluster): JsonMap | undefined {
  const labels = exported(cluster.metadata.labels, ["fleet.cattle.io/", "management.cattle.io/"]);
  if (Object.keys(labels).length === 0) return values;
  const labelled = withLabelValues(values, labels);
  if (helm?.disablePreProcess) return labelled;
  const context = {
    ClusterName: cluster.metadata.name,
    ClusterNamespace: cluster.metadata.namespace,
    ClusterLabels: labels,
    ClusterAnnotations: exported(cluster.metadata.annotations),
    ClusterValues: cluster.spec.templateValues ?? {},
  };
  const render = (template: string): unknown => parseYaml(renderTemplate(template, context));
  try {
    // The template runs over YAML text, which is why `port: ${ .ClusterValues.port }` gives a number.
    const rendered = render(formatYaml(labelled));
    const added = Object.entries(helm?.templateValues ?? {}).map(([key, template]) => [
      key,
      render(template),
    ]);
    return isMap(rendered) ? { ...rendered, ...Object.fromEntries(added) } : undefined;
  } catch (error) {
    if (error instanceof TemplateError || error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** Only map values are replaced: a string directly in a list is not. */
function withLabelValues(values: JsonMap, labels: Record<string, string>): JsonMap {
  const descend = (value: unknown): unknown => (isMap(value) ? withLabelValues(value, labels) : value);
  const replaced = Object.entries(values).map(([key, value]) => {
    if (typeof value === "string" && value.startsWith(LABEL_PREFIX))
      return [key, labels[value.slice(LABEL_PREFIX.length)] ?? ""];
    return [key, Array.isArray(value) ? value.map(descend) : descend(value)];
  });
  return Object.fromEntries(replaced);
}
