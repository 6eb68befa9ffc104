// `-o json` and `-o yaml` print these documents. Scripts rely on their field names.
import type { Finding, Wait } from "#analysis/finding.ts";
import { escapeForTerminals } from "#encoding/escape.ts";
import { formatYaml } from "#encoding/yaml.ts";
import type { Gap } from "#store/source.ts";
import { API_VERSION } from "#version.ts";
import type { Printer } from "./printer.ts";

export const FORMATS = ["table", "wide", "json", "yaml"] as const;
export type Format = (typeof FORMATS)[number] | "markdown";

export function isForScripts(format: Format): format is "json" | "yaml" {
  return format === "json" || format === "yaml";
}

export function formatDocument(format: "json" | "yaml", kind: string, fields: object): string {
  const json = formatJson({ apiVersion: API_VERSION, kind, ...fields }, 2);
  return format === "json" ? json : escapeForTerminals(formatYaml(JSON.parse(json)));
}

export function formatJson(value: object, indent?: number): string {
  return `${escapeForTerminals(JSON.stringify(value, null, indent))}\n`;
}

export function findingFields(finding: Finding, printer: Printer): object {
  const { code, severity, object, cluster, context, file, message, impact, evidence, repair, next } = finding;
  return {
    code,
    severity,
    object,
    cluster,
    context,
    file,
    message,
    impact,
    evidence,
    repair: repair
      ? { action: repair.action, needsAllow: repair.allow.length > 0, allow: repair.allow }
      : null,
    next: next.map((step) => printer.stepFields(step, context)),
  };
}

export function waitFields({ object, context, file, cause, since, message }: Wait): object {
  return { object, context, file, cause: cause.name, since: since ?? null, message };
}

export function gapFields({ what, reason, essential, cluster, context, file, advice }: Gap): object {
  return { what, reason, essential, cluster, context, file, advice };
}

/** Scripts read these fields, whose values are labels of our own. `hashFormat` says the same in words. */
const LABEL_FIELDS: string[] = ["era", "layout"];

/** Leaves out of evidence or details what only scripts can use. */
export function forPeople<T>(fields: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !LABEL_FIELDS.includes(name)));
}
