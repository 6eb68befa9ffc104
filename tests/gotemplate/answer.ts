import { CannotTell, TemplateError } from "#gotemplate/errors.ts";
import { toText } from "#gotemplate/go/strings.ts";
import { SPRIG } from "#gotemplate/sprig/index.ts";
import { Template } from "#gotemplate/template.ts";
import { fromJson } from "#gotemplate/values.ts";
import { DATA } from "./generate.ts";

/** What the engine makes of a template: its output, the kind of its error, or why it cannot tell. */
export function answerOf(source: string, data: unknown = DATA) {
  try {
    const template = new Template(source, {
      name: "values",
      delimiters: { left: "${", right: "}" },
      functions: SPRIG,
    });
    return { output: toText(template.execute(fromJson(data))) };
  } catch (error) {
    if (error instanceof TemplateError) return { error: error.kind };
    if (error instanceof CannotTell) return { cannotTell: error.message };
    throw error;
  }
}
