// Fleet's real gitjob controller, with a Git server on loopback. Each Job's commands run as plain processes.

import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { scratchFolder } from "./binary.ts";
import { API } from "./fleet.ts";
import { finishJob, mountVolumes, runJobs, startJob } from "./jobs.ts";
import { fromBase64, load } from "./objects.ts";
import { ENV, type RealFleet, WORKSPACE } from "./real-fleet.ts";

const GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"];

export class RealGit {
  private readonly folder = scratchFolder();
  private readonly server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request) => this.serve(request),
  });
  private jobs: ReturnType<typeof runJobs>;
  /** Answers in the Git server's place, where it gives a response. */
  intercept?: (request: Request) => Response | undefined;
  /** Such a job is started, and left for the test to run. */
  hangs?: (job) => boolean;

  constructor(private readonly fleet: RealFleet) {}

  async start() {
    await this.startJobs();
    const flags = ["gitjob", "--disable-metrics", "--listen=127.0.0.1:0"];
    this.fleet.cluster.spawn("gitjob", [this.fleet.program("fleetcontroller"), ...flags], ENV);
  }

  /** For a test that runs the controller itself. */
  async startJobs() {
    const { cluster } = this.fleet;
    const metadata = { name: "known-hosts", namespace: ENV.NAMESPACE };
    await load(cluster, [{ apiVersion: "v1", kind: "ConfigMap", metadata, data: { known_hosts: "# none" } }]);
    this.jobs = runJobs(cluster, `/apis/batch/v1/namespaces/${WORKSPACE}/jobs`, (job) => this.runJob(job));
  }

  async stop() {
    await this.jobs.stop();
    await this.server.stop(true);
  }

  get url() {
    return this.server.url;
  }

  repo = (name: string) => ({ apiVersion: API, kind: "GitRepo", metadata: { name, namespace: WORKSPACE } });

  /** A GitRepo for the repository of this name, which goes to edge-1. */
  create(name: string, spec = {}, labels?: object) {
    const defaults = {
      repo: `${this.server.url}${name}`,
      pollingInterval: "1s",
      targets: [{ clusterName: "edge-1" }],
    };
    const { metadata, ...type } = this.repo(name);
    return load(this.fleet.cluster, [
      { ...type, metadata: { ...metadata, labels }, spec: { ...defaults, ...spec } },
    ]);
  }

  /** A file of `null` is deleted. Gives the commit. */
  async push(name: string, files: Record<string, string | null>) {
    const folder = join(this.folder, name);
    mkdirSync(folder, { recursive: true });
    for (const [path, text] of Object.entries(files))
      if (text === null) rmSync(join(folder, path));
      else await Bun.write(join(folder, path), text);
    await $`git init -q -b master && git add -A && ${GIT} commit -q --allow-empty -m change`
      .cwd(folder)
      .quiet();
    return (await $`git rev-parse HEAD`.cwd(folder).text()).trim();
  }

  folderOf = (name: string) => join(this.folder, name);

  read = (name: string, path: string) => Bun.file(join(this.folder, name, path)).text();

  /** Git's smart HTTP protocol, for reading. */
  async serve(request: Request) {
    const answer = this.intercept?.(request);
    if (answer) return answer;
    const folder = join(this.folder, new URL(request.url).pathname.split("/")[1]);
    const isAdvertisement = request.method === "GET";
    const { stdout, exitCode } = Bun.spawnSync(
      ["git", "upload-pack", "--stateless-rpc", ...(isAdvertisement ? ["--advertise-refs"] : []), folder],
      { stdin: isAdvertisement ? "ignore" : await request.bytes() },
    );
    if (exitCode !== 0 && stdout.length === 0) return new Response("", { status: 404 });
    const head = isAdvertisement ? "001e# service=git-upload-pack\n0000" : "";
    const type = `application/x-git-upload-pack-${isAdvertisement ? "advertisement" : "result"}`;
    return new Response(new Blob([head, stdout]), { headers: { "content-type": type } });
  }

  async runJob(job) {
    const { cluster } = this.fleet;
    const { initContainers, containers } = job.spec.template.spec;
    await startJob(cluster, job);
    if (this.hangs?.(job)) return;
    const mounted = await mountVolumes(cluster, job);
    const envOf = async ({ name, value = "", valueFrom }, local) => {
      const { name: secret, key } = valueFrom?.secretKeyRef ?? {};
      const { data } = secret
        ? await cluster.call("GET", `/api/v1/namespaces/${WORKSPACE}/secrets/${secret}`)
        : {};
      return [name, secret ? fromBase64(data?.[key] ?? "") : local(value)];
    };
    for (const container of [...initContainers, ...containers]) {
      const { command, args = [], env = [], workingDir = "/workspace" } = container;
      const local = mounted(container);
      const words = [...command, ...args].map(local);
      const { exitCode, stderr } =
        await $`${this.fleet.program("fleetcli")} ${words.slice(words.indexOf("fleet") + 1)}`
          .cwd(local(workingDir))
          .env({
            ...Object.fromEntries(await Promise.all(env.map((one) => envOf(one, local)))),
            PATH: process.env.PATH,
            HOME: scratchFolder(),
            KUBECONFIG: cluster.kubeconfig,
          })
          .nothrow()
          .quiet();
      if (exitCode !== 0) return finishJob(cluster, job, stderr.toString());
    }
    return finishJob(cluster, job);
  }
}
