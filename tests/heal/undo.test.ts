import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { operator } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { ControlPlane } from "../support/control-plane.ts";
import {
  corrupt,
  estate,
  idOf,
  installFleet,
  secretOf,
  stateOf,
  unrenderable,
  valuesOf,
} from "../support/fleet.ts";
import { runHere } from "../support/in-process.ts";
import { load, pathOf } from "../support/objects.ts";
import { ApiProxy } from "../support/proxy.ts";

describeOnCluster("undo", (cluster) => {
  const other = new ControlPlane();
  beforeAll(async () => {
    await other.start();
    await Promise.all([cluster, other].map((one) => installFleet(one)));
  }, 120_000);
  afterAll(() => other.stop());

  /** Heals a broken estate, and gives the means to go on as the same user. */
  async function healed(parts, ...flags: string[]) {
    await load(cluster, parts.objects());
    if (parts.deployments.length > 0) await corrupt(cluster, parts.deployments[0]);
    const { env } = operator(cluster.kubeconfig);
    const on = (kubeconfig: string, ...args: string[]) =>
      runHere(args, { env: { ...env, KUBECONFIG: kubeconfig } });
    const { stdout } = await on(
      cluster.kubeconfig,
      "heal",
      "-n",
      parts.bundle.metadata.namespace,
      "--yes",
      ...flags,
    );
    const [name] = /\d{8}-\d{6}-\w{4}/.exec(stdout);
    const file = join(env.HOME, ".local/state/fleetdoctor", `${name}.jsonl`);
    const edit = (change: (text: string) => string) =>
      writeFileSync(file, change(readFileSync(file, "utf8")));
    return { name, file, edit, on, stdout, here: (...args: string[]) => on(cluster.kubeconfig, ...args) };
  }

  const atOthersAddress = (text: string) => text.replace(cluster.url, other.url);
  const asVersion2 = (text: string) =>
    text
      .replace('"journal":3', '"journal":2')
      .replace(/^\{"created".*\n/gm, "")
      .replace(/,\{"resource":(?:(?!"resource").)*"isPrecondition":true\}/g, "");
  const asReleased = (text: string) =>
    asVersion2(text)
      .replace('"journal":2', '"journal":1')
      .replace(/,"clusterUid":"[^"]*"/, "");

  describe.each([
    [3, (text: string) => text],
    [2, asVersion2],
  ])("with a journal of version %d", (version, convert) => {
    test("a Secret that someone else has made again with the same data stays", async () => {
      const parts = estate(`remade-${version}`, { clusters: 2 });
      parts.secrets.pop();
      const { edit, here } = await healed(parts);
      edit(convert);
      const { secret } = await stateOf(cluster, parts.deployments[1]);
      await cluster.call("DELETE", pathOf(secret));
      await load(cluster, [secret]);
      const { code, json } = await here("undo", "--yes", "-ojson");
      expect([code, json.reverts.map(({ outcome }) => outcome).sort()]).toEqual([1, ["reverted", "skipped"]]);
      expect((await stateOf(cluster, parts.deployments[1])).isSound).toBe(true);
    });

    test("nothing is reverted once a commit has changed the deployment's options", async () => {
      const parts = estate(`moved-${version}`);
      const { edit, here } = await healed(parts);
      edit(convert);
      // Managed fields keep whole seconds.
      await Bun.sleep(1100);
      const deploymentID = idOf(valuesOf(3)).replace(/.$/, "x");
      await cluster.call("PATCH", pathOf(parts.deployments[0]), {
        spec: { deploymentID, stagedDeploymentID: deploymentID, options: { defaultNamespace: "other" } },
      });
      expect(await here("undo", "--yes", "-ojson")).toMatchObject({
        code: 1,
        json: { reverts: [{ outcome: "skipped", reason: expect.stringContaining("has changed since") }] },
      });
      expect((await stateOf(cluster, parts.deployments[0])).isSound).toBe(true);
    });
  });

  describe.each([
    ["of this version", "new", (text: string) => text],
    ["of version 1, which names no cluster", "old", asReleased],
  ])("a journal %s, on another cluster with the same address", (_, version, convert) => {
    test("is not listed, and is not undone even by name", async () => {
      const parts = estate(`orphan-${version}`);
      parts.deployments.pop();
      const { name, edit, on } = await healed(parts, "--allow=delete-orphan");
      await load(other, parts.objects());
      await other.call("DELETE", pathOf(parts.secrets[0]));
      edit((text) => atOthersAddress(convert(text)));
      expect((await on(other.kubeconfig, "undo", "--list", "-ojson")).json.runs).toEqual([]);
      expect(await on(other.kubeconfig, "undo", "--yes")).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("no heal of this cluster"),
      });
      expect(await on(other.kubeconfig, "undo", name, "--yes")).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("another cluster"),
      });
      expect((await other.send("GET", pathOf(parts.secrets[0]))).status).toBe(404);
    });

    test("lends no values there, and still does at home", async () => {
      const parts = unrenderable(`lend-${version}`);
      const { edit, on } = await healed(parts);
      await load(other, parts.objects());
      for (const one of [cluster, other]) await one.call("DELETE", pathOf(secretOf(parts.deployments[0])));
      const sourceOn = async ({ kubeconfig }) =>
        (await on(kubeconfig, "heal", "-n", `lend-${version}`, "--dry-run", "-ojson")).json.repairs[0].source;
      edit(convert);
      expect(await sourceOn(cluster)).toBe("journal");
      edit(atOthersAddress);
      expect(await sourceOn(other)).toBeNull();
    });
  });

  test("works on the same cluster at another address", async () => {
    using proxy = new ApiProxy(cluster);
    const { on } = await healed(estate("tunnel"));
    expect((await on(proxy.kubeconfig, "undo", "--yes", "-ojson")).json.reverts).toMatchObject([
      { outcome: "reverted" },
    ]);
  });

  test("says that a released commit stays, and the list shows what a run touched and that it was undone", async () => {
    const parts = estate("released");
    parts.bundle.status.observedGeneration = 0;
    const { stdout, here } = await healed(parts);
    expect(stdout).toMatch(/To revert: .*\nThat does not take back the rollout of web/);
    expect((await here("undo", "--list")).stdout).toMatch(/restore +no +BundleDeployment web/);
    expect((await here("undo", "--yes")).stdout.replace(/\s+/g, " ")).toContain(
      "Commit c0ffee00 of web, which the heal released, stays deployed.",
    );
    expect((await here("undo", "--list", "-ojson")).json.runs).toMatchObject([
      { objects: [{ kind: "BundleDeployment", name: "web" }], undone: { extent: "wholly" } },
    ]);
  });

  test("--dry-run=server has the server validate the writes, and stores none", async () => {
    const parts = estate("validated");
    const { here } = await healed(parts);
    expect(await here("undo", "--dry-run=server", "-ojson")).toMatchObject({
      code: 0,
      json: { reverts: [{ outcome: "planned" }] },
    });
    await cluster.call("PATCH", pathOf(parts.secrets[0]), { immutable: true });
    expect(await here("undo", "--dry-run=server", "-ojson")).toMatchObject({
      code: 2,
      json: { reverts: [{ outcome: "failed" }] },
    });
    expect((await stateOf(cluster, parts.deployments[0])).live).toBe(valuesOf(3));
  });

  test("names a damaged journal, which diagnose and heal do without", async () => {
    const parts = unrenderable("damaged");
    const { file, edit, here } = await healed(parts);
    edit((text) => text.replace('"changes"', '"chAnges"'));
    await cluster.call("DELETE", pathOf(parts.secrets[0]));
    for (const [args, code] of [
      [["diagnose", "-n", "damaged"], 1],
      [["heal", "-n", "damaged", "--dry-run"], 1],
      [["undo", "--list"], 0],
      [["undo", "--yes"], 2],
    ])
      expect(await here(...args)).toMatchObject({
        code,
        stderr: expect.stringContaining(`${file}: line 2 is damaged at "changes"`),
      });
  });
});
