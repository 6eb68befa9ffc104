// A template's failure in words that quote no value.
import { CONTEXT_KEY } from "#analysis/errors/keys.ts";
import { isFunctionName } from "#gotemplate/function-names.ts";
import type { TemplateFailure } from "./template.ts";

/** The missing key or the function. A password that happens to hold `${` makes either of what follows. */
export function subjectOf({ kind, subject = "" }: TemplateFailure): string | undefined {
  if (kind === "missing-key") return CONTEXT_KEY.test(subject) ? subject : undefined;
  return kind !== "undefined-function" || isFunctionName(subject) ? subject || undefined : undefined;
}

/** Such as `helm.values.zone: the key .ClusterLabels.zone is not set`. */
export function describeFailure(failure: TemplateFailure): string {
  return `${failure.at}: ${causeOf(failure.kind, subjectOf(failure))}`;
}

function causeOf(kind: TemplateFailure["kind"], subject: string | undefined): string {
  switch (kind) {
    case "missing-key":
      return subject ? `the key ${subject} is not set` : "a key that the template names is not set";
    case "undefined-function":
      if (subject) return `Fleet has no function ${subject}`;
      return `Fleet takes \${…} for a call of a function that it does not have`;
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
    case "control-character":
      return "a value has a control character, which Fleet cannot write as YAML";
    case "too-deep":
      return "the values nest deeper than Fleet allows";
  }
}
