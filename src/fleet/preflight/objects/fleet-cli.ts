// Renders a deployment as the agent does, with `fleet deploy --dry-run`.

import { availableParallelism } from "node:os";
import { gzipSync } from "node:zlib";
import pLimit, { type LimitFunction } from "p-limit";
import { sha256 } from "#encoding/digest.ts";
import type { JsonMap } from "#encoding/json.ts";
import { isMap } from "#encoding/json.ts";
import { yamlProblemIn } from "#encoding/yaml.ts";
import type { KubeObject } from "#kube/objects.ts";
import { formatAge, MINUTE } from "#support/duration.ts";
import { UserError } from "#support/errors.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, CONTENT } from "#systems/fleet/api/resources.ts";
import type { Bundle, Options } from "#systems/fleet/api/shapes.ts";
import type { Env } from "../../../host.ts";

/** Fleet's own default is older than most charts accept. A Cluster does not record its version. */
const KUBE_VERSION = "v1.33.0";
const TIMEOUT_MS: number = MINUTE;
const MAX_OUTPUT_BYTES: number = 64 * 1024 ** 2;

/** `options` has the values inline. */
export type Installation = { bundle: Bundle; options: Options };
export type Manifest = KubeObject & JsonMap;
export type Rendered = { objects: Manifest[] } | { error: string };

export class FleetCli {
  private readonly limit: LimitFunction = pLimit(availableParallelism());
  private readonly results: Map<string, Promise<Rendered>> = new Map();
  private readonly contents: WeakMap<Bundle, { id: string; content: string }> = new WeakMap();

  private constructor(
    private readonly path: string,
    private readonly env: Env,
    /** Undefined for a build that names no release. */
    readonly release: string | undefined,
  ) {}

  /** Undefined if none was asked for by path, and PATH has none. */
  static async find(chosen: string | undefined, { PATH = "" }: Env): Promise<FleetCli | undefined> {
    const path = Bun.which(chosen ?? "fleet", { PATH });
    if (!path && !chosen) return undefined;
    // It needs no cluster, and so gets no credentials.
    const env = { PATH };
    const answer =
      path &&
      (await new Response(
        Bun.spawn([path, "--version"], { env, stdin: "ignore", stderr: "ignore", timeout: TIMEOUT_MS })
          .stdout,
      ).text());
    if (path && answer?.startsWith("fleet version"))
      return new FleetCli(path, env, /^fleet version (v\d+\.\d+\.\d+)/.exec(answer)?.[1]);
    if (chosen)
      throw new UserError(
        `--fleet-cli: ${chosen} is not ${path ? "Fleet's CLI" : "a program that can be run"}`,
      );
    return undefined;
  }

  /** Each distinct input is rendered once for each `round`. */
  render({ bundle, options }: Installation, round: number = 1): Promise<Rendered> {
    const { id, content } = this.contents.getOrInsertComputed(bundle, () => {
      const json = JSON.stringify({ resources: bundle.spec.resources });
      return { id: sha256(json), content: gzipSync(json).toString("base64") };
    });
    const metadata = { name: bundle.metadata.name };
    const deployment = JSON.stringify({
      apiVersion: BUNDLE.apiVersion,
      kind: BUNDLE_DEPLOYMENT.kind,
      metadata,
      spec: { options },
    });
    const files = (): string =>
      JSON.stringify({ apiVersion: BUNDLE.apiVersion, kind: CONTENT.kind, metadata, content });
    return this.results.getOrInsertComputed(sha256(id, deployment, `${round}`), () =>
      this.limit(() => this.run(`${files()}\n---\n${deployment}\n`)),
    );
  }

  /** The values go to it on standard input, and so into no file and no argument. */
  private async run(input: string): Promise<Rendered> {
    const command = [this.path, "deploy", "--dry-run", "--kube-version", KUBE_VERSION, "-i", "/dev/stdin"];
    const child = Bun.spawn(command, {
      env: this.env,
      stdio: [Buffer.from(input), "pipe", "pipe"],
      timeout: TIMEOUT_MS,
      maxBuffer: MAX_OUTPUT_BYTES,
    });
    const [code, stdout, stderr] = await Promise.all([
      child.exited,
      new Response(child.stdout).text(),
      new Response(child.stderr).text(),
    ]);
    if (child.signalCode)
      throw new UserError(
        `${this.path} was stopped: it took over ${formatAge(TIMEOUT_MS)}, or printed over ${MAX_OUTPUT_BYTES / 1024 ** 2} MiB`,
      );
    if (code !== 0) return { error: errorIn(stderr) };
    const [objects] = yamlProblemIn(stdout).documents ?? [];
    if (objects !== null && !Array.isArray(objects))
      throw new UserError(`${this.path} printed no list of objects; --no-objects plans without it`);
    return { objects: (objects ?? []).filter((one): one is Manifest => isMap(one) && isMap(one.metadata)) };
  }
}

/** Its last word is a logrus line, with the error as a quoted `msg`. */
function errorIn(stderr: string): string {
  const quoted = /level=fatal msg="((?:[^"\\]|\\.)*)"/.exec(stderr)?.[1];
  return (
    quoted?.replace(/\\(.)/g, (_, next: string) => (next === "n" || next === "t" ? " " : next)) ??
    stderr.trim()
  );
}
