import { beforeAll, expect, test } from "bun:test";
import { operator } from "../support/binary.ts";
import { describeOnCluster } from "../support/cluster.ts";
import { estate, installFleet } from "../support/fleet.ts";
import { load, pathOf } from "../support/objects.ts";
import { ApiProxy } from "../support/proxy.ts";
import { eventually } from "../support/wait.ts";

// A command that outlasts its --timeout here would never end, and so runs into the test's own limit.
describeOnCluster("--timeout", (cluster) => {
  beforeAll(async () => {
    await installFleet(cluster);
    await load(cluster, estate("bounded").objects());
  });

  const MISBEHAVIOURS = {
    "never answers": () => {},
    "stalls on its lists": (exchange) => exchange.path.includes("bundles") || exchange.pass(),
    "asks for a long wait": (exchange) => exchange.fail(429, { "retry-after": "300" }),
  };

  for (const [name, misbehave] of Object.entries(MISBEHAVIOURS))
    test.concurrent.each([["wait bundle/web"], ["heal --yes"], ["heal --watch --yes"]])(
      `ends %s when the server ${name}`,
      async (command) => {
        using proxy = new ApiProxy(cluster);
        proxy.handle = misbehave;
        const { code, stderr } = await operator(proxy.kubeconfig).run(...command.split(" "), "--timeout=1s");
        expect([code, stderr]).toEqual([2, expect.stringMatching(/^error: /m)]);
      },
    );

  test.concurrent.each([
    ["deployments", "/bundledeployments"],
    ["everything", "/"],
  ])("a wait whose last look stalls on %s prints the last whole state, with its age", async (name, path) => {
    const parts = estate(`slow-${name}`, { clusters: 3 });
    parts.bundle.status.summary = { desiredReady: 3, ready: 2 };
    parts.deployments[0].status.ready = false;
    await load(cluster, parts.objects());
    using proxy = new ApiProxy(cluster);
    const waiting = operator(proxy.kubeconfig).start(
      "wait",
      "bundle/web",
      "-n",
      `slow-${name}`,
      "--timeout=8s",
    );
    await eventually(() => waiting.output.stderr.includes("2 of 3"), "it has looked");
    proxy.handle = (exchange) => exchange.path.includes(path) || exchange.pass();
    const { code, stdout } = await waiting.finished;
    expect(stdout.replace(/\s+/g, " ")).toMatch(
      /Timed out: 2 of 3 deployments ready.* This was read \d+s ago/,
    );
    expect([code, stdout]).toEqual([1, expect.not.stringContaining("no deployment yet")]);
  });

  test.concurrent.each([[500], [403], [401]])("a spell of %d in mid-wait does not end it", async (status) => {
    const parts = estate(`spell-${status}`);
    parts.deployments[0].status.ready = false;
    await load(cluster, parts.objects());
    using proxy = new ApiProxy(cluster);
    const waiting = operator(proxy.kubeconfig).start("wait", "bundle/web", "-n", `spell-${status}`);
    const looks = () => proxy.seen.filter(({ path }) => path.includes("/leases/")).length;
    await eventually(() => looks() >= 2, "it has looked twice");

    let refused = 0;
    proxy.handle = (exchange) => {
      refused++;
      exchange.fail(status);
    };
    await cluster.call("PATCH", `${pathOf(parts.deployments[0])}/status`, { status: { ready: true } });
    await eventually(() => refused >= 3, "it has been refused");
    proxy.handle = (exchange) => exchange.pass();
    expect((await waiting.finished).code).toBe(0);
  });
});
