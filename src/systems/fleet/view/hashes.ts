import type { HashRow } from "#analysis/view.ts";
import { splitId } from "../api/names.ts";
import type { FleetEvidence } from "../facts/state.ts";
import type { BundleFacts, DeploymentFacts, Proof } from "../facts/types.ts";

const ID_NOTES: Partial<Record<Proof, string>> = {
  unproven: "nothing reproduces the ID, and nothing shows that our encoding is right for these options",
  regenerating: "waiting for Fleet to render the values again",
  unread: "there is no Secret to take the live values from",
};

export function hashRows({ facts }: FleetEvidence): HashRow[] {
  return facts.groups.flatMap(({ bundle, deployments }) => [
    ...(bundle ? valuesHashRows(bundle) : []),
    ...deployments.flatMap(deploymentRows),
  ]);
}

export function deploymentRows(deployment: DeploymentFacts): HashRow[] {
  const { ref: object, id, values } = deployment;
  if (!id) return valuesHashRows(deployment);
  const { proof, optionsHash } = values;
  const verdict = ({ proven: "match", refuted: "mismatch" } as const)[proof as string] ?? "unknown";
  const different = optionsHash ? `${splitId(id).content}:${optionsHash}` : null;
  const computed = proof === "proven" ? id : different;
  return [
    ...valuesHashRows(deployment),
    { object, field: "deploymentID", recorded: id, computed, verdict, note: ID_NOTES[proof] },
  ];
}

export function valuesHashRows({
  ref: object,
  values,
  deletingSince,
}: DeploymentFacts | BundleFacts): HashRow[] {
  const { recordedHash: recorded, secret } = values;
  if (!recorded) return [];
  const row = { object, field: "valuesHash", recorded, computed: secret.hash ?? null };
  if (secret.state === "present")
    return [{ ...row, verdict: secret.hash === recorded ? "match" : "mismatch" }];
  if (secret.state === "unread") return [{ ...row, verdict: "unknown", note: "the Secret was not read" }];
  return [{ ...row, verdict: deletingSince ? "unknown" : "mismatch", note: "the Secret is gone" }];
}
