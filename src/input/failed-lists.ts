// What the tool that made a dump could not list.
import { ERROR_LOG } from "./support-bundle.ts";

/** `plural` is absent where the error names no kind. */
export type FailedList = { plural?: string; file: string; reason: string };

export function failureOfKubectl(line: string, file: string): FailedList {
  const [, plural] = /cannot (?:list|get) resource "([a-z]+)"/.exec(line) ?? [];
  return {
    plural,
    file,
    reason: plural ? `forbidden when ${file} was written` : "kubectl reported an error while it was written",
  };
}

/** The collector asks for every kind, and some cannot be listed. It also logs the Pods whose logs it did not get. */
export function failureOfSupportBundle(line: string): FailedList | undefined {
  if (
    !/fail/i.test(line) ||
    /could not find the requested resource|does not allow this method|\/logs\//.test(line)
  )
    return undefined;
  const [, plural] = /^Failed to .*?\/([a-z]+): /.exec(line) ?? [];
  return { plural, file: "the support bundle", reason: `its ${ERROR_LOG} reports failures` };
}
