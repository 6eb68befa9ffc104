// One of Fleet's values templates: Go's, with Sprig, between `${` and `}`, and its output read as YAML.

import { Sensitive } from "#analysis/sensitive.ts";
import { unmarshalYaml } from "#encoding/go-yaml/unmarshal.ts";
import { CannotTell, type ErrorKind, LimitExceeded, TemplateError } from "#gotemplate/errors.ts";
import { toValidText } from "#gotemplate/go/strings.ts";
import type { Functions } from "#gotemplate/signature.ts";
import { MUTATORS } from "#gotemplate/sprig/dicts.ts";
import { SPRIG } from "#gotemplate/sprig/index.ts";
import { Template } from "#gotemplate/template.ts";
import type { Value } from "#gotemplate/values.ts";
import type { TemplateBudget } from "./budget.ts";

export const LEFT_DELIMITER = "${";

const { env: _env, expandenv: _expandenv, ...WITH_HOST_LOOKUP } = SPRIG;
const { getHostByName: _getHostByName, ...WITHOUT_HOST_LOOKUP } = WITH_HOST_LOOKUP;

export function functionsOf(hasHostLookup: boolean = true): Functions {
  return hasHostLookup ? WITH_HOST_LOOKUP : WITHOUT_HOST_LOOKUP;
}

export type TemplateFailure = {
  /** `quoting` is a template that is right until Fleet writes the values as YAML. */
  kind: ErrorKind | "not-yaml" | "quoting" | "too-deep" | "control-character";
  /** The value that holds the template, such as `helm.values.db.host`. */
  at: string;
  /** The function, or the missing key with the fields before it. */
  subject?: string;
  /** The whole error, which can quote values. */
  text: Sensitive<string>;
};

export type Unrendered =
  { state: "failed"; failure: TemplateFailure } | { state: "cannot-tell"; reason: string };
export type Rendering<T> = ({ state: "rendered" } & T) | Unrendered;

/** What templates run on, with its size as JSON. */
export type TemplateData = { value: Value; bytes: number };

/** A template that runs into a limit would take its time again for each of hundreds of clusters. */
const MAX_OVERRUNS = 3;
const OVER_BUDGET = "the templates of this run take more time or memory than the limit allows";

export class ValuesTemplate {
  private readonly parsed: Template | Unrendered;
  private readonly overruns: Unrendered[] = [];

  /** `locate` names the value that is written on a line of the text. */
  constructor(
    private readonly text: string,
    functions: Functions,
    private readonly locate: (line?: number) => string,
  ) {
    const delimiters = { left: LEFT_DELIMITER, right: "}" };
    this.parsed = this.attempt(() => new Template(text, { name: "values", delimiters, functions }));
  }

  get syntaxError(): TemplateFailure | undefined {
    return "failure" in this.parsed && this.parsed.failure.kind === "syntax"
      ? this.parsed.failure
      : undefined;
  }

  get called(): ReadonlySet<string> {
    return "called" in this.parsed ? this.parsed.called : new Set();
  }

  get changesData(): boolean {
    return [...this.called].some((name) => Object.hasOwn(MUTATORS, name));
  }

  execute(data: TemplateData, budget: TemplateBudget): Rendering<{ output: string }> {
    const { parsed } = this;
    if (!(parsed instanceof Template)) return parsed;
    const overrun = this.overruns[MAX_OVERRUNS - 1];
    if (overrun) return overrun;
    if (!budget.hasSteps) return this.cannotTell(OVER_BUDGET);
    const result = this.attempt((): Rendering<{ output: string }> => {
      const output = toValidText(parsed.execute(data.value));
      return output === undefined ? this.notYaml("it is not UTF-8") : { state: "rendered", output };
    });
    const bytes = result.state === "rendered" ? result.output.length : 0;
    return budget.charge({ steps: parsed.steps, bytes }, this.text.length + data.bytes)
      ? result
      : this.cannotTell(OVER_BUDGET);
  }

  read(output: string): Rendering<{ value: unknown }> {
    const result = unmarshalYaml(output);
    if ("value" in result) return { state: "rendered", value: result.value };
    return result.problem
      ? this.notYaml(output)
      : this.cannotTell("it gives YAML that Go may read otherwise than we do");
  }

  notYaml(output: string): Unrendered {
    const text = new Sensitive(`failed to interpret rendered template as helm values: ${output}`);
    return { state: "failed", failure: { kind: "not-yaml", at: this.locate(), text } };
  }

  cannotTell(why: string): Unrendered {
    return { state: "cannot-tell", reason: `${this.locate()}: ${why}` };
  }

  private attempt<T>(work: () => T): T | Unrendered {
    try {
      return work();
    } catch (error) {
      if (error instanceof TemplateError) {
        const { kind, line, subject, message } = error;
        return {
          state: "failed",
          failure: { kind, at: this.locate(line), subject, text: new Sensitive(message) },
        };
      }
      if (!(error instanceof CannotTell)) throw error;
      const result = this.cannotTell(error.message);
      if (error instanceof LimitExceeded) this.overruns.push(result);
      return result;
    }
  }
}
