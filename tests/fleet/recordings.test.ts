import { beforeAll, describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import EXPECTED from "../fixtures/fleet/expected.json";
import { operator, run, scratchFolder } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { API, installFleet, relocated, secretOf, stateOf } from "../support/fleet.ts";
import { fixture, load, versionsOf } from "../support/objects.ts";

const named = ({ findings }) =>
  findings.map(({ code, object: { name, namespace } }) => ({ code, name, namespace }));

describe("each recording of the real controller", () => {
  test.each(Object.entries(EXPECTED))(
    "%s gives exactly its findings, and so does its snapshot",
    async (path, { findings, args = [] }) => {
      const report = await run([
        "diagnose",
        "-f",
        fixture(`fleet/${path}`),
        "-o",
        "json",
        "--fail-on=warning",
        ...args,
      ]);
      expect(named(report.json)).toEqual(findings);
      expect(report.code).toBe(findings.length > 0 ? 1 : 0);
      expect(report.stdout).not.toContain("hunter2");

      const file = join(scratchFolder(), "snapshot.json");
      writeFileSync(file, (await run(["snapshot", "-f", fixture(`fleet/${path}`), ...args])).stdout);
      expect((await run(["diagnose", "-f", file, "-o", "json", ...args])).json).toEqual(report.json);
    },
  );

  test.each(Object.keys(EXPECTED).filter((path) => path.includes("healthy")))(
    "%s has every hash reproduced",
    async (path) => {
      const { json, code } = await run(["hash", "-f", fixture(`fleet/${path}`), "-o", "json"]);
      expect(json.hashes.length).toBeGreaterThan(1);
      for (const row of json.hashes) expect(row).toMatchObject({ verdict: "match", computed: row.recorded });
      expect(code).toBe(0);
    },
  );
});

describeOnCluster("each recording, loaded into an API server", (cluster) => {
  beforeAll(() => installFleet(cluster));

  test("a namespace without any has nothing to check", async () => {
    expect((await operator(cluster.kubeconfig).run("-n", "default")).stdout).toContain("no object of fleet");
  });

  const healable = Object.entries(EXPECTED).filter(([, { live }]) => live);
  test.concurrent.each(healable)(
    "%s is healed to the exact bytes, and undone",
    async (path, { live, allow, findings }) => {
      const workspace =
        path
          .replace(/\.json$/, "")
          .replace(/\W/g, "-")
          .slice(3, 28)
          .replace(/-$/, "") + Bun.hash.crc32(path).toString(36);
      const objects = relocated(path, workspace);
      await load(cluster, objects);
      const [[id, values]] = Object.entries(live);
      const [namespace, name] = id.replace("fleet-default", workspace).split("/");
      const deployment = { apiVersion: API, kind: "BundleDeployment", metadata: { namespace, name } };
      const versions = () => versionsOf(cluster, [...objects, secretOf(deployment)]);
      const user = operator(cluster.kubeconfig);
      const heal = (...flags: string[]) => user.run("heal", "-n", workspace, "-o", "json", ...flags);
      const consent = allow ? ["--allow", allow] : [];
      const broken = await stateOf(cluster, deployment);
      const untouched = await versions();

      const previews = await Promise.all([
        heal("--dry-run", ...consent),
        heal("--dry-run=server", ...consent),
      ]);
      for (const { json } of previews)
        expect(json.repairs).toMatchObject([{ code: findings[0].code, outcome: "planned" }]);
      if (allow)
        expect((await heal("--yes")).json.repairs).toMatchObject([
          { outcome: "skipped", reason: "needs --allow uninstall" },
        ]);
      expect(await versions()).toEqual(untouched);

      const healed = await heal("--yes", ...consent);
      const notes = findings[0].code.startsWith("live-values-") ? [{ code: "release-unverified" }] : [];
      expect(healed.json).toMatchObject({ repairs: [{ outcome: "healed" }], findings: notes });
      expect(healed.code).toBe(0);
      expect(healed.stdout + healed.stderr).not.toContain("hunter2");
      expect(await stateOf(cluster, deployment)).toMatchObject({ live: values, isSound: true });

      const settled = await versions();
      expect((await heal("--yes", ...consent)).json).toMatchObject({ run: null, repairs: [] });
      expect(await versions()).toEqual(settled);

      expect((await user.run("undo", "--yes")).code).toBe(0);
      const undone = await stateOf(cluster, deployment);
      expect([undone.spec, undone.secret?.data]).toEqual([broken.spec, broken.secret?.data]);
    },
  );
});
