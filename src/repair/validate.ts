import type { KubeClient } from "#kube/client.ts";
import { Executor } from "./executor.ts";
import type { RepairResult } from "./outcome.ts";
import { isReady } from "./plan.ts";
import { Writer } from "./writer.ts";

/** `--dry-run=server`: sends the planned writes for validation only. A repair that is refused is `failed`. */
export async function validate(client: KubeClient, planned: RepairResult[]): Promise<RepairResult[]> {
  const executor = new Executor({ writer: new Writer(client, true) });
  const validated = [...Map.groupBy(planned, (result) => result.plan)].map(async ([plan, ofPlan]) => {
    const due = ofPlan.map(({ repair }) => repair).filter(isReady);
    const answers = await executor.apply(plan, due);
    return ofPlan.map((result): RepairResult => {
      const { state = "written", reason } = answers.get(result.repair) ?? {};
      return state === "written" || state === "unsent" ? result : { ...result, outcome: "failed", reason };
    });
  });
  return (await Promise.all(validated)).flat();
}
