// A template's failure in words that quote no value.
import { distance } from "fastest-levenshtein";
import { SPRIG } from "#gotemplate/sprig/index.ts";
import type { TemplateFailure } from "./template.ts";

const OF_HELM: string[] =
  "toYaml toYamlPretty mustToYaml fromYaml fromYamlArray fromJsonArray toToml fromToml include tpl required lookup".split(
    " ",
  );
const SHELL_VARIABLE = /^[A-Z][A-Z_]*$/;

/** The missing key or the function, where it is safe to show. */
export function subjectOf({ kind, subject }: TemplateFailure): string | undefined {
  if (kind !== "undefined-function" || !subject) return subject;
  // A password that happens to hold `${` makes an undefined function of what follows.
  const isMistyped = (name: string): boolean => distance(name, subject) <= Math.min(2, name.length / 4);
  return SHELL_VARIABLE.test(subject) || [...OF_HELM, ...Object.keys(SPRIG)].some(isMistyped)
    ? subject
    : undefined;
}

/** Such as `helm.values.zone: the key .ClusterLabels.zone is not set`. */
export function describeFailure(failure: TemplateFailure): string {
  return `${failure.at}: ${causeOf(failure.kind, subjectOf(failure))}`;
}

function causeOf(kind: TemplateFailure["kind"], subject: string | undefined): string {
  switch (kind) {
    case "missing-key":
      return `the key ${subject} is not set`;
    case "undefined-function":
      if (subject && !SHELL_VARIABLE.test(subject)) return `Fleet has no function ${subject}`;
      return `Fleet takes \${${subject ?? "…"}} for a call of a function that it does not have`;
    case "syntax":
      return "the template has a syntax error";
    case "quoting":
      return "Fleet folds or quotes this value as YAML, which breaks its template; move it to helm.templateValues";
    case "wrong-type":
      return subject ? `${subject} gets the wrong type or number of arguments` : "a value has the wrong type";
    case "function-failed":
      return subject === "fail" ? "the template calls fail" : `${subject} fails on its arguments`;
    case "undefined-name":
      return "a variable or a named template is not defined";
    case "not-yaml":
      return "what the template gives is not valid YAML";
    case "too-deep":
      return "the values nest deeper than Fleet allows";
  }
}
