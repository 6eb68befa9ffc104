import { SPRIG } from "./sprig/index.ts";

const OF_HELM: string[] = [
  ...["toYaml", "toYamlPretty", "mustToYaml", "fromYaml", "fromYamlArray", "fromJsonArray", "toToml"],
  ...["fromToml", "include", "tpl", "required", "lookup"],
];

/** Whether Sprig or Helm has a function of this name, so that the word cannot be a piece of a secret. */
export function isFunctionName(name: string): boolean {
  return Object.hasOwn(SPRIG, name) || OF_HELM.includes(name);
}
