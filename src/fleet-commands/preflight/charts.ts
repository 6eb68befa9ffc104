// Which chart of a Bundle a deployment installs.

import { posix } from "node:path";
import { sha256 } from "#encoding/digest.ts";
import { isMap } from "#encoding/json.ts";
import { yamlProblemIn } from "#encoding/yaml.ts";
import { textOf } from "#systems/fleet/api/files.ts";
import type { Bundle, BundleResource, Options } from "#systems/fleet/api/shapes.ts";

export type Chart = { name: string; version: string; kubeVersion?: string };

/** The files that these options use. `fleet apply` keeps each downloaded chart in a folder named after its source. */
export function filesFor({ spec }: Bundle, { helm }: Options = {}): BundleResource[] {
  const own = `.chart/${sha256([helm?.chart, helm?.repo, helm?.version].map((field) => field ?? "").join(":"))}/`;
  const downloaded = spec.resources?.filter(({ name }) => name?.startsWith(own)) ?? [];
  return downloaded.length > 0
    ? downloaded
    : (spec.resources ?? []).filter(({ name }) => !name?.startsWith(".chart/"));
}

const charts: WeakMap<Options, Chart | undefined> = new WeakMap();

export function chartOf(bundle: Bundle, options: Options | undefined): Chart | undefined {
  return options && charts.getOrInsertComputed(options, () => findChart(bundle, options));
}

function findChart(bundle: Bundle, options: Options): Chart | undefined {
  const { chart, repo, version } = options.helm ?? {};
  if (bundle.spec.helmOpOptions)
    return {
      name: posix.basename(String(chart || repo).replace(/\?.*/, "")),
      version: String(version ?? ""),
    };
  const [file] = filesFor(bundle, options)
    .filter(({ name = "" }) => posix.basename(name) === "Chart.yaml")
    .sort((a, b) => (a.name ?? "").length - (b.name ?? "").length);
  const [fields] = (file && yamlProblemIn(textOf(file)).documents) ?? [];
  if (!isMap(fields)) return undefined;
  const kubeVersion = typeof fields.kubeVersion === "string" ? fields.kubeVersion : undefined;
  return { name: String(fields.name), version: String(fields.version), kubeVersion };
}

export function crdFilesOf(bundle: Bundle, options: Options): BundleResource[] {
  const files = chartOf(bundle, options) ? filesFor(bundle, options) : [];
  return files.filter(({ name = "" }) => /(^|\/)crds\//.test(name) && !/(^|\/)templates\//.test(name));
}
