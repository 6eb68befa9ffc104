import type { Evidence } from "#analysis/analyzer.ts";
import type { Assessment, Doubt } from "#analysis/verdict.ts";
import type { Facts } from "../facts/derive.ts";
import { apiOf, hasApi } from "../facts/derive.ts";
import { compareHash } from "../facts/verdict.ts";
import { API_WORKLOADS } from "../sources/index.ts";

export function assess(evidence: Evidence<Facts>): Assessment[] {
  const { facts } = evidence;
  const object = apiOf(facts);
  // A release without a hash has nothing that could drift.
  const { verdict, note } = facts.layout ? compareHash(evidence) : { verdict: "match" };
  // A dump that has the controller's workload would have the API's too.
  const isLeftOut = facts.origin === "dump" && !facts.workload && !facts.hasController;
  const doubt: Doubt = {
    what: isLeftOut ? API_WORKLOADS[facts.patchedKind ?? "Deployment"].what : "config-hash",
    message: `Its hash cannot be compared: ${note ?? "it was not read"}.`,
    weight: isLeftOut ? "essential" : "noted",
  };
  const ofApi = {
    object,
    isDone: verdict === "match",
    doubt: isLeftOut || verdict === "unknown" ? doubt : undefined,
  };
  return [
    ...(hasApi(facts) ? [ofApi] : []),
    ...[...(facts.packages ?? []), ...(facts.helmReleases ?? [])].map((one) => ({
      object: one.object,
      isDone: !one.trouble,
    })),
  ];
}
