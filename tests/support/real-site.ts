import { beforeAll, expect } from "bun:test";
import { operator, shellOf } from "./binary.ts";
import { describeOnTwoClusters } from "./cluster.ts";
import type { ControlPlane } from "./control-plane.ts";
import { API } from "./fleet.ts";
import { ensureNamespace, pathOf } from "./objects.ts";
import { forEachFleetRelease, RealFleet, WORKSPACE } from "./real-fleet.ts";
import { kubeconfigOf, saved, uidOf } from "./releases.ts";

// Fleet's real controller on one API server, its real agent on a second, and an operator who can reach both.

export class RealSite {
  readonly fleet: RealFleet;
  user: ReturnType<typeof operator>;

  constructor(
    readonly management: ControlPlane,
    readonly edge: ControlPlane,
    readonly release: string,
  ) {
    this.fleet = new RealFleet(management, release, edge);
  }

  /** From v0.15 the agent has Helm 4, and applies on the server's side. */
  get hasHelm4() {
    return Bun.semver.satisfies(this.release, ">=0.15.0");
  }

  async start() {
    const { management, edge } = this;
    await ensureNamespace(edge, "apps");
    await this.fleet.start();
    const cluster = { apiVersion: API, kind: "Cluster", metadata: { name: "edge-1", namespace: WORKSPACE } };
    await management.call("PATCH", pathOf(cluster), { spec: { clientID: await uidOf(edge) } });
    this.user = operator(saved(kubeconfigOf({ management: { on: management }, "edge-1": { on: edge } })));
  }

  /** Runs a command as it was printed. */
  shell = (command: string) => shellOf(this.user, command).text();

  /** The arguments for one Bundle, with its releases. */
  on = (name: string) => [`bundle/${name}`, "-n", WORKSPACE, "--downstream", "-ojson"];

  async expectVerified(name: string) {
    const { code, json } = await this.user.run("wait", ...this.on(name), "--timeout=1m");
    expect({ code, held: json.heldBack, releases: json.summary.releases }).toMatchObject({
      code: 0,
      releases: { verified: 1 },
    });
    expect((await this.user.run(...this.on(name))).json.findings).toEqual([]);
  }
}

/** Declares the tests once for each release in FLEET_BINARIES. */
export function describeBesideRealFleet(title: string, tests: (site: RealSite) => void) {
  forEachFleetRelease((release) =>
    describeOnTwoClusters(`${title} beside the real Fleet ${release}`, (management, edge) => {
      const site = new RealSite(management, edge, release);
      beforeAll(() => site.start(), 120_000);
      tests(site);
    }),
  );
}

export const causesIn = ({ findings }) =>
  findings.map(({ code, evidence }) => [code, evidence.cause].filter(Boolean).join(" "));

export const stepsOf = ({ repairs }) => repairs.map(({ action, outcome }) => `${action} ${outcome}`);
