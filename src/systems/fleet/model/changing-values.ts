// A template that gives another result each time makes a new deploymentID at each of Fleet's passes, and each
// install starts the next pass.

import { CHANGING_FUNCTIONS } from "#gotemplate/sprig/index.ts";
import type { Bundle, BundleDeployment } from "../api/shapes.ts";
import { stringsIn } from "./render-values.ts";
import { functionsOf, LEFT_DELIMITER, ValuesTemplate } from "./template.ts";

/** One change of a Bundle is up to two writes of a deployment. Pauses and cluster labels explain a few more. */
export function outrunsBundle(ofDeployment: number = 0, ofBundle: number = 0): boolean {
  return ofDeployment - 2 * ofBundle >= 10;
}

/** Only then is it worth parsing the Bundle's templates. */
export function mayLoop(
  { metadata: { generation = 0 }, spec, status }: BundleDeployment,
  { metadata }: Bundle,
): boolean {
  const isUnapplied = spec.deploymentID !== status.appliedDeploymentID;
  return (
    outrunsBundle(generation, metadata.generation) || (isUnapplied && generation > (metadata.generation ?? 0))
  );
}

export function changingFunctionsIn({ spec }: Bundle): string[] {
  const texts = [spec, ...(spec.targets ?? [])]
    .flatMap(({ helm }) =>
      helm?.disablePreProcess || spec.helm?.disablePreProcess
        ? []
        : stringsIn([helm?.values, helm?.templateValues]),
    )
    .filter((text) => text.includes(LEFT_DELIMITER));
  const { called } = new ValuesTemplate(texts.join("\n"), functionsOf(), String);
  return CHANGING_FUNCTIONS.filter((name) => called.has(name));
}
