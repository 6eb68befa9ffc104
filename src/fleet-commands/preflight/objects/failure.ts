// Says whether a rendering that fails here will fail on the agent too.

import { because, type Explanation, explain } from "#analysis/errors/explain.ts";
import { type MaskContext, namesOf, wordsOf } from "#analysis/errors/mask.ts";
import { yamlProblemIn } from "#encoding/yaml.ts";
import { chartMessagesIn, textOf } from "#systems/fleet/api/files.ts";
import type { BundleResource } from "#systems/fleet/api/shapes.ts";
import { inlineContextOf } from "#systems/fleet/facts/mask-context.ts";
import { chartOf, filesFor } from "../charts.ts";
import type { Fault } from "../problems.ts";
import { ASSUMED_VERSION, EVERY_API } from "./capabilities.ts";
import type { Doubts } from "./doubts.ts";
import type { Renderer } from "./renderer.ts";
import type { Capabilities, Installation } from "./types.ts";

/** One is older, and one newer, than any cluster that a supported Fleet runs on. */
const OTHER_VERSIONS: string[] = ["v1.24.0", "v1.99.0"];

export async function renderFailure(
  error: string,
  installation: Installation,
  renderer: Renderer,
  doubts: Doubts,
): Promise<Fault> {
  const { bundle, options } = installation;
  const explanation = explain(error, () => maskContextOf(installation));
  const { file, line } = placeOf(error, explanation, filesFor(bundle, options));
  const doubt =
    doubts.behind(error, installation) ?? (await assumptionBehind(error, installation, renderer, doubts));
  const sentence = doubt
    ? `Cannot tell: it does not render here, but ${doubt}`
    : "It does not render, so the agent will install nothing";
  const place =
    file && !explanation.errors?.[0]?.parts.template ? [`in ${file}${line ? `:${line}` : ""}`] : [];
  return {
    code: doubt ? "cannot-tell" : "render-failed",
    severity: doubt ? "warning" : "error",
    message: because(sentence, { ...explanation, reasons: [...place, ...(explanation.reasons ?? [])] }),
    evidence: { file: file ?? null, line: line ?? null },
    text: explanation.text,
  };
}

/** Renders again for other clusters. An error that is the same for all of them does not come from what was assumed. */
async function assumptionBehind(
  error: string,
  installation: Installation,
  renderer: Renderer,
  doubts: Doubts,
): Promise<string | undefined> {
  const { capabilities = { apis: [], isComplete: false } } = installation;
  if (capabilities.isComplete) return undefined;
  const ofVersion = `Kubernetes ${ASSUMED_VERSION} is assumed here, and the result depends on that version`;
  if (error.includes("chart requires kubeVersion")) return ofVersion;
  const asks = (word: string): boolean =>
    doubts.templatesOf(installation).some(({ text }) => text.includes(word));
  const differsWith = async (other: Partial<Capabilities>): Promise<boolean> => {
    const result = await renderer.render({ ...installation, capabilities: { ...capabilities, ...other } });
    return (
      !("error" in result) || (result.error !== error && !result.error.includes("chart requires kubeVersion"))
    );
  };
  if (asks("APIVersions.Has") && (await differsWith({ apis: [EVERY_API] })))
    return "the result depends on the cluster's API versions, which are assumed here";
  const versions = asks("KubeVersion") ? OTHER_VERSIONS : [];
  const answers = await Promise.all(versions.map((kubeVersion) => differsWith({ kubeVersion })));
  return answers.includes(true) ? ofVersion : undefined;
}

export function maskContextOf({ bundle, options }: Installation): MaskContext {
  const { names, values } = inlineContextOf(bundle);
  const files = bundle.spec.resources ?? [];
  return {
    names: [...names, namesOf([...files.map(({ name }) => name), chartOf(bundle, options)?.name])],
    values: [...values, wordsOf(options.helm?.values)],
    messages: wordsOf(chartMessagesIn(files)),
  };
}

/** Helm names a template. For a plain manifest Fleet gives only the parser's words, so we look for the file. */
function placeOf(
  error: string,
  { errors }: Explanation,
  files: BundleResource[],
): { file?: string; line?: number } {
  const [template, at = /\bline (\d+)/.exec(error)?.[1]] = errors?.[0]?.parts.template?.split(":") ?? [];
  if (template) return { file: template, line: at ? Number(at) : undefined };
  for (const file of /yaml|json/i.test(error) ? files : []) {
    const isManifest = /\.(ya?ml|json)$/.test(file.name ?? "") && !/(^|\/)templates\//.test(file.name ?? "");
    const { suspicion, problem = suspicion } = isManifest ? yamlProblemIn(textOf(file)) : {};
    if (problem) return { file: file.name, line: Number(/at line (\d+)/.exec(problem)?.[1]) || undefined };
  }
  return {};
}
