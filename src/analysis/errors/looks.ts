// These steps look into an error in the same way for every system.

import type { Step } from "../step.ts";
import type { Parts } from "./record.ts";

export const WEBHOOKS_STEP: Step = {
  note: "Start the Service behind that webhook. This lists the Service of each webhook:",
  kubectl: [
    "get",
    "validatingwebhookconfigurations,mutatingwebhookconfigurations",
    "-o",
    "custom-columns=WEBHOOK:.webhooks[*].name,SERVICE:.webhooks[*].clientConfig.service",
  ],
};

export function terminatingStep({ terminating }: Parts): Step {
  return {
    note: "Nothing can be installed there until the namespace is gone. Its conditions say what holds that up:",
    kubectl: ["describe", `namespace/${terminating}`],
  };
}
