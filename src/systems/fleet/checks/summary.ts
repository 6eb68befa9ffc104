// For deployments that the input lacks, as when only a Bundle or a Cluster was pasted, that one's summary is used.

import type { Finding } from "#analysis/finding.ts";
import { showMessagesStep, targetWords } from "#analysis/step.ts";
import type { Address } from "#store/source.ts";
import { BUNDLE } from "../api/resources.ts";
import type { BundleFacts, ClusterFacts } from "../facts/types.ts";
import { STALL_CAUSES } from "./stalls/causes.ts";
import { describeAgentError } from "./stalls/deployment-roots.ts";
import { describeResources, type Root, stallFinding } from "./stalls/root.ts";

const CODES: Record<string, string> = { NotReady: "deployment-not-ready", Modified: "deployment-modified" };

/** `seen` names the entries whose deployment is at hand. A Bundle's entries are clusters, and a Cluster's are Bundles. */
export function summaryFinding(
  { ref, summary, unmet }: BundleFacts | ClusterFacts,
  seen: (string | undefined)[],
  inputs: Address[],
): Finding | undefined {
  const known = new Set(seen);
  const isBundle = ref.kind === BUNDLE.kind;
  const unseen = summary?.nonReady.filter(({ cluster }) => !known.has(cluster)) ?? [];
  const worst = unseen.find(({ error }) => error) ?? unseen.find(({ state }) => !CODES[state]) ?? unseen[0];
  if (!worst) return undefined;
  const { cluster, state, error } = worst;
  const code = CODES[state];
  const { cause, message, isPermanent }: Pick<Root, "cause" | "message" | "isPermanent"> = error
    ? describeAgentError(error)
    : {
        cause: STALL_CAUSES.unknown,
        message: code ? `The release is installed, but ${describeResources(state, worst)}.` : "",
      };
  const finding = stallFinding(
    {
      object: ref,
      cause,
      message:
        `Its status says ${state} for ${isBundle ? "Cluster" : "Bundle"} ${cluster}. ${message}`.trim(),
      since: unmet?.since,
      isPermanent,
      explanation: unmet,
      details: { [isBundle ? "clusters" : "bundles"]: unseen.map((one) => one.cluster) },
      next: [
        {
          note: "The cure depends on the deployment, which was not read. Run this against the live cluster:",
          kubectl: ["fleetdoctor", "diagnose", ...targetWords(ref)],
          needsCluster: true,
        },
        showMessagesStep(ref),
      ],
      inputs,
    },
    [],
  );
  return code ? { ...finding, code, severity: "warning", cause: undefined } : finding;
}
