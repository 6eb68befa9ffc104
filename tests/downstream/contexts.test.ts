// One report over many clusters.
import { beforeAll, expect, test } from "bun:test";
import { operator } from "../support/binary.ts";
import { describeOnTwoClusters } from "../support/cluster.ts";
import { corrupt, estate, installFleet } from "../support/fleet.ts";
import { installCrds, load } from "../support/objects.ts";
import { kubeconfigOf, saved, silentServer } from "../support/releases.ts";

describeOnTwoClusters("--contexts", (fleet, box) => {
  const run = (more: object, ...args: string[]) => {
    const contexts = {
      fleet: { on: fleet },
      "shop-2": { on: box },
      "shop-10": { on: box },
      "arn:aws:eks/shop-3": { on: box },
      ...more,
    };
    return operator(saved(kubeconfigOf(contexts))).run(...args);
  };

  beforeAll(async () => {
    await installFleet(fleet);
    const parts = estate("workspace");
    await load(fleet, parts.objects());
    await corrupt(fleet, parts.deployments[0]);
    await installCrds(box, "helm.cattle.io/v1", ["HelmChart", "HelmChartConfig"]);
    const metadata = { name: "traefik", namespace: "kube-system" };
    await load(box, [
      {
        apiVersion: "helm.cattle.io/v1",
        kind: "HelmChart",
        metadata,
        spec: { chart: "traefik", valuesContent: "a: [" },
      },
    ]);
  });

  test.concurrent("each finding has its context, even where servers share an address", async () => {
    const { code, json } = await run({}, "--contexts=*", "-ojson");
    expect([
      code,
      json.summary.contexts,
      json.findings.map((one) => `${one.context} ${one.code}`).sort(),
    ]).toEqual([
      1,
      4,
      [
        "arn:aws:eks/shop-3 helm-values-invalid",
        "fleet options-hash-mismatch",
        "shop-10 helm-values-invalid",
        "shop-2 helm-values-invalid",
      ],
    ]);
    expect(json.findings.find(({ context }) => context === "fleet").next[0].command).toEndWith(
      "--context fleet",
    );
  });

  test.concurrent("the same fault on many clusters is one entry", async () => {
    const { stdout } = await run({}, "--contexts=shop-*");
    expect(stdout.match(/ERROR.*\n.*/g)).toEqual([
      expect.stringMatching(/Contexts +shop-(2|10), shop-(2|10)$/),
    ]);
  });

  test.concurrent("status has a row for each context, and one that is silent or broken is unchecked", async () => {
    using silent = silentServer();
    const more = {
      silent: { on: box, cluster: { server: silent.server } },
      broken: { on: box, user: { tokenFile: "absent" } },
    };
    const { code, json } = await run(
      more,
      "status",
      "--contexts={fleet,silent,broken}",
      "--request-timeout=5s",
      "-ojson",
    );
    expect([code, json.contexts.map(({ name, verdict }) => `${name} ${verdict}`)]).toEqual([
      2,
      ["broken unchecked", "fleet faulty", "silent unchecked"],
    ]);
    expect(json.bundles).toMatchObject([{ name: "web", context: "fleet" }]);
    expect(json.unchecked).toContainEqual(expect.objectContaining({ context: "silent", essential: true }));
  });

  test.concurrent("a target may be missing from some contexts, but not from all", async () => {
    const [some, none] = await Promise.all(
      ["traefik", "traffic"].map((name) => run({}, `helmchart/${name}`, "--contexts=*")),
    );
    expect([some.code, none.code, none.stderr]).toEqual([
      1,
      2,
      expect.stringContaining("helmchart/traffic not found"),
    ]);
  });

  test.each([
    [["--contexts=none-*"], "no context matches"],
    [["--contexts=*", "--token=secret"], "--token is for one"],
  ])("%j is refused", async (flags, message) => {
    const { code, stderr } = await run({}, ...flags);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });
});
