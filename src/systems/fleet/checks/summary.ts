// For deployments that the input lacks, as when only the Bundle was pasted, the Bundle's summary is used.

import { type Finding, showMessagesStep } from "#analysis/finding.ts";
import { bundleInputs } from "../facts/inputs.ts";
import type { BundleFacts, BundleGroup } from "../facts/types.ts";
import { STALL_CAUSES } from "./stalls/causes.ts";
import { describeAgentError } from "./stalls/deployment-roots.ts";
import { describeResources, type Root, stallFinding } from "./stalls/root.ts";

const CODES: Record<string, string> = { NotReady: "deployment-not-ready", Modified: "deployment-modified" };

export function summaryFinding(group: BundleGroup, { summary, unmet }: BundleFacts): Finding | undefined {
  const known = new Set(group.deployments.map(({ cluster }) => cluster));
  const unseen = summary?.nonReady.filter(({ cluster }) => !known.has(cluster)) ?? [];
  const worst = unseen.find(({ error }) => error) ?? unseen.find(({ state }) => !CODES[state]) ?? unseen[0];
  if (!worst) return undefined;
  const { cluster, state, error } = worst;
  const code = CODES[state];
  const { cause, message, isPermanent }: Pick<Root, "cause" | "message" | "isPermanent"> = error
    ? describeAgentError(error)
    : {
        cause: STALL_CAUSES.unknown,
        message: code ? `It is installed, but ${describeResources(state, worst)}.` : "",
      };
  const finding = stallFinding(
    {
      object: group.ref,
      cause,
      message: `Its status says ${state} for Cluster ${cluster}. ${message}`.trim(),
      since: unmet?.since,
      isPermanent,
      explanation: unmet,
      details: { clusters: unseen.map((one) => one.cluster) },
      next: [showMessagesStep(group.ref)],
      inputs: bundleInputs(group),
    },
    [],
  );
  return code ? { ...finding, code, severity: "warning", cause: undefined } : finding;
}
