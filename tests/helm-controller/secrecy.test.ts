import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { run, scratchFolder } from "../support/binary.ts";
import { base64, recording } from "../support/objects.ts";
import { find, writeDump } from "./dumps.ts";

/** Its length is a multiple of three, and it starts each value, so that its base64 is always the same. */
const PLANTED = "hunter2-planted";

/** A recording with faults to report, and the planted value in every place that can hold one. */
function planted(file: string) {
  const items = recording(`helm-controller/${file}.json`);
  const applied = gzipSync(JSON.stringify({ stringData: { key: PLANTED } })).toString("base64");
  for (const item of items) {
    if (item.kind.startsWith("HelmChart"))
      Object.assign(item.spec, { valuesContent: `password: ${PLANTED}`, set: { a: PLANTED } });
    if (item.spec?.values) item.spec.values = { password: PLANTED };
    if (item.kind === "Event") item.message = PLANTED;
    for (const condition of item.status?.conditions ?? []) condition.message = PLANTED;
    if (item.kind !== "Secret") continue;
    item.data = { ...item.data, extra: base64(PLANTED) };
    item.metadata.annotations = { "objectset.rio.cattle.io/applied": applied };
  }
  const [container] = find(items, "Job").spec.template.spec.containers;
  container.args.push("--set", `a=${PLANTED}`);
  container.env.push({ name: "HTTPS_PROXY", value: PLANTED });
  const chart = find(items, "HelmChart").metadata.name;
  return { path: writeDump(items), chart, secrets: [PLANTED, base64(PLANTED), applied.slice(0, 40)] };
}

test.concurrent.each(["v0.15.5/thrash-3", "v0.17.7/healthy", "v0.17.7/job-failed"])(
  "%s: no command prints a value, and its snapshot gives the same answers",
  async (file) => {
    const { path, secrets, chart } = planted(file);
    const snapshot = join(scratchFolder(), "snapshot.json");
    const printed = [(await run(["snapshot", "-f", path])).stdout];
    writeFileSync(snapshot, printed[0]);
    for (const command of [["diagnose"], ["hash"], ["inspect", "helmchart", chart], ["heal", "--dry-run"]]) {
      const [direct, replayed] = await Promise.all(
        [path, snapshot].map((input) => run([...command, "-f", input, "-o", "json"])),
      );
      expect(direct.stdout).toContain("HelmChart");
      expect(replayed.json).toEqual(direct.json);
      printed.push(direct.stdout, direct.stderr);
    }
    printed.push((await run(["diagnose", "--all-secrets", "-o", "wide", "-f", path])).stdout);
    for (const secret of secrets) expect(printed.join()).not.toContain(secret);
  },
);

test.concurrent("inspect names the paths that differ, and shows values only when asked", async () => {
  const { path } = planted("v0.15.5/thrash-3");
  const inspect = async (...flags) =>
    (await run(["inspect", "helmchart/gateway", "-f", path, ...flags])).stdout;
  expect(await inspect()).toMatch(/password.*replicas|replicas.*password/s);
  expect(await inspect("--show-values")).toContain(PLANTED);
});
