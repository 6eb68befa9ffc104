// What a Bundle's files show, against which an agent's error is checked. Only names leave this file.

import { posix } from "node:path";
import { UserError } from "#support/errors.ts";
import { textOf } from "./files.ts";
import type { Bundle, BundleResource, FileFacts } from "./shapes.ts";

const MANIFEST = /\.(?:ya?ml|json)$/;

/** Undefined where there is nothing to say. Only a Bundle that `isFailing` has all of its files unpacked. */
export function fileFactsOf(
  { resources = [], ...spec }: Bundle["spec"],
  isFailing: boolean,
): FileFacts | undefined {
  const names = resources.map(({ name = "" }) => name);
  const charts = names
    .filter((name) => posix.basename(name) === "Chart.yaml")
    .map((name) => posix.dirname(name));
  const isKustomized = names.some((name) => /^kustomization\.ya?ml$/.test(posix.basename(name)));
  const facts: FileFacts = {};
  if (!isKustomized && usesOneOf(charts, spec)) facts.besideChart = besideChart(resources, charts);
  if (isFailing && charts.length === 0)
    facts.unrendered = namesWhere(
      resources,
      (name) => MANIFEST.test(name) && !name.startsWith("templates/"),
      /(?:^|[:-] )\s*\{\{/m,
    );
  if (isFailing) facts.ownSources = ownSourcesOf(resources, spec);
  return Object.values(facts).some(({ length }) => length > 0) ? facts : undefined;
}

/** DetermineStyle in internal/bundlereader. A chart that is merely in some folder is not installed, and manifests are. */
function usesOneOf(charts: string[], { helm, targets = [] }: Bundle["spec"]): boolean {
  const chart = posix.join(".", String(helm?.chart ?? ""));
  const isCustomized = targets.some((target) => target.helm?.chart);
  return (
    !isCustomized &&
    charts.some((folder) => folder.startsWith(".chart/") || folder === chart.replace(/\/$/, ""))
  );
}

/** A chart at the root can read the files beside it through `.Files`. */
function besideChart(resources: BundleResource[], charts: string[]): string[] {
  const isOutside = (name: string): boolean =>
    MANIFEST.test(name) &&
    !/^(?:fleet|Chart|values)\b/.test(posix.basename(name)) &&
    charts.every((folder) => (folder === "." ? !name.includes("/") : !name.startsWith(`${folder}/`)));
  const manifests = namesWhere(resources, isOutside, /^(?=[\s\S]*\bapiVersion"?:)(?=[\s\S]*\bkind"?:)/);
  const readsFiles = (): boolean =>
    namesWhere(resources, (name) => name.startsWith("templates/"), /\.Files\b/).length > 0;
  return manifests.length > 0 && charts.includes(".") && readsFiles() ? [] : manifests;
}

/** The Secrets and ConfigMaps of `helm.valuesFrom` that one of the Bundle's own files defines. */
function ownSourcesOf(
  resources: BundleResource[],
  { helm }: Bundle["spec"],
): NonNullable<FileFacts["ownSources"]> {
  const sources = (helm?.valuesFrom ?? []).flatMap(({ secretKeyRef, configMapKeyRef }) => [
    { kind: "Secret", name: secretKeyRef?.name },
    { kind: "ConfigMap", name: configMapKeyRef?.name },
  ]);
  return sources.flatMap(({ kind, name }) => {
    if (!name) return [];
    const defines = new RegExp(
      `kind"?: *"?${kind}\\b[\\s\\S]{0,500}?name"?: *"?${RegExp.escape(name)}["\\s]`,
    );
    const [file] = namesWhere(resources, (one) => MANIFEST.test(one), defines);
    return file ? { kind, name, file } : [];
  });
}

/** A file that cannot be decoded matches nothing. */
function namesWhere(
  resources: BundleResource[],
  isCandidate: (name: string) => boolean,
  pattern: RegExp,
): string[] {
  return resources.flatMap((file) => {
    try {
      return file.name && isCandidate(file.name) && pattern.test(textOf(file)) ? file.name : [];
    } catch (error) {
      if (error instanceof UserError) return [];
      throw error;
    }
  });
}
