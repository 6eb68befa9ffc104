import { type CatalogueEntry, CLUSTER_KEY, type Finding } from "#analysis/finding.ts";
import { patchStep } from "#analysis/step.ts";
import { targetOf } from "#analysis/step-target.ts";
import { type Name, refOf, SECRET } from "#kube/objects.ts";
import type { StringDataTrace } from "./trace.ts";

export const STRINGDATA_WRITER: CatalogueEntry = {
  code: "stringdata-writer",
  severity: "info; warning with a lingering key or a write loop",
  object: "Secret",
  summary: "Another tool applies a Secret through stringData.",
  details:
    "The API server folds stringData into data and never returns it. A key that wrangler, kubectl apply or server-side apply stops sending therefore stays in the Secret, and wrangler, which never sees its write arrive, patches again on every pass. Only the Secrets that Fleet and helm-controller use are examined, unless --all-secrets is given.",
  repair: "Have the writer send data, and remove the lingering keys that nothing needs.",
  untested: "The change is one to another tool.",
};

/** The unit that uses the Secret, and which of its keys that reads. Removing one of those would break it. */
export type SecretUser = { key: string; reads(secretKey: string): boolean };

/** A writer's record does not flicker, so one read is enough. */
export function stringDataFinding(secret: Name, trace: StringDataTrace, user?: SecretUser): Finding {
  const { writer, keys, lingering } = trace;
  const unused = lingering.filter((name) => !user?.reads(name));
  const isWriteLoop = writer === "wrangler" && keys.length > 0;
  const object = refOf("Secret", secret);
  const data = Object.fromEntries(unused.map((name) => [name, null]));
  const impacts = [
    lingering.length > 0 && `In the Secret, but not among what it applies: ${lingering.join(", ")}.`,
    isWriteLoop && "It never sees its write arrive, so it patches the Secret again on every pass.",
  ].filter(Boolean);
  return {
    code: STRINGDATA_WRITER.code,
    severity: impacts.length > 0 ? "warning" : "info",
    object,
    message: `Written by ${writer} through stringData, so a key that is dropped at the source stays here.`,
    impact: impacts.join(" ") || undefined,
    evidence: { ...trace, writeLoop: isWriteLoop },
    next: [
      { note: "Have the writer send data (base64) in place of stringData." },
      ...(unused.length > 0
        ? [patchStep(targetOf(SECRET, secret), { data }, "If nothing needs what lingers:")]
        : []),
    ],
    key: user?.key ?? CLUSTER_KEY,
    inputs: [],
    fingerprint: lingering.join(),
  };
}
