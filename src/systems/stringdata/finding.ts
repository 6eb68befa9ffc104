import { type CatalogueEntry, CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { patchStep } from "#analysis/step.ts";
import { targetOf } from "#analysis/step-target.ts";
import { type Name, refOf, SECRET } from "#kube/objects.ts";
import type { StringDataTrace } from "./trace.ts";

export const STRINGDATA_WRITER: CatalogueEntry = {
  code: "stringdata-writer",
  severity: "warning if an old key has stayed in the Secret, or if the tool writes in a loop; otherwise info",
  object: "Secret",
  summary: "Another tool writes a Secret through stringData, so it can never remove a key.",
  details:
    "The API server merges stringData into data, and never returns stringData. If wrangler, kubectl apply or a server-side apply stops sending a key, that key therefore stays in the Secret. wrangler also never sees its own write arrive, so it patches the Secret again on every pass. fleetdoctor checks only the Secrets that Fleet and helm-controller use, unless you give --all-secrets.",
  repair:
    "Change the tool so that it sends data instead of stringData. Then remove the old keys that nothing needs.",
  untested: "The cure is a change to another tool.",
};

/** This names the unit that uses the Secret, and says which keys the unit reads. Removing one of those would break it. */
export type SecretUser = { key: string; reads(secretKey: string): boolean };

/** A writer's record does not flicker, so one read is enough. */
export function stringDataFinding(secret: Name, trace: StringDataTrace, user?: SecretUser): Finding {
  const { writer, keys, lingering } = trace;
  const unused = lingering.filter((name) => !user?.reads(name));
  const isWriteLoop = writer === "wrangler" && keys.length > 0;
  const object = refOf("Secret", secret);
  const data = Object.fromEntries(unused.map((name) => [name, null]));
  const impacts = [
    lingering.length > 0 &&
      `These keys are in the Secret, though the writer no longer sends them: ${lingering.join(", ")}.`,
    isWriteLoop && "The writer never sees its write arrive, so it patches the Secret again on every pass.",
  ].filter(Boolean);
  return {
    code: STRINGDATA_WRITER.code,
    severity: impacts.length > 0 ? "warning" : "info",
    object,
    message: `The Secret is written by ${writer} through stringData, so a key that is removed at the source stays in it.`,
    impact: impacts.join(" ") || undefined,
    evidence: { ...trace, writeLoop: isWriteLoop },
    next: [
      { note: "Have the writer send data (base64) in place of stringData." },
      ...(unused.length > 0
        ? [patchStep(targetOf(SECRET, secret), { data }, "If nothing needs the old keys, remove them:")]
        : []),
    ],
    key: user?.key ?? CLUSTER_KEY,
    inputs: [],
    fingerprint: lingering.join(),
  };
}
