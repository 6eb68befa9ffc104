// Renders a deployment as the agent does, with `fleet deploy --dry-run`.

import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { sha256 } from "#encoding/digest.ts";
import { isMap } from "#encoding/json.ts";
import { UserError } from "#support/errors.ts";
import { PrivateFolder } from "#support/private-folder.ts";
import { BUNDLE, BUNDLE_DEPLOYMENT, CONTENT } from "#systems/fleet/api/resources.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import type { Answer, FleetCli } from "../fleet-cli.ts";
import { ASSUMED_VERSION, filesWith } from "./capabilities.ts";
import type { Installation, Manifest } from "./types.ts";

export type Rendered = { objects: Manifest[] } | { error: string };

export class Renderer {
  private readonly results: Map<string, Promise<Rendered>> = new Map();
  private readonly contents: WeakMap<Bundle, Map<string, { id: string; content: string }>> = new WeakMap();
  private done = 0;

  constructor(
    private readonly cli: FleetCli,
    private readonly progress: (text: string) => void,
    private readonly hasStdinFile: boolean = process.platform !== "win32",
  ) {}

  /** Each distinct input is rendered once for each `round`. */
  render(installation: Installation, round: number = 1): Promise<Rendered> {
    const { bundle, options, capabilities } = installation;
    const { id, content } = this.contentOf(installation);
    const metadata = { name: bundle.metadata.name };
    const deployment = JSON.stringify({
      apiVersion: BUNDLE.apiVersion,
      kind: BUNDLE_DEPLOYMENT.kind,
      metadata,
      spec: {
        options: {
          ...options,
          // The agent's own default is `default`, and the CLI's is none.
          defaultNamespace: options.defaultNamespace || "default",
          // A template could send values away in the names that it looks up.
          helm: { ...options.helm, disableDNS: true },
        },
      },
    });
    const version = capabilities?.kubeVersion ?? ASSUMED_VERSION;
    return this.results.getOrInsertComputed(sha256(id, deployment, version, `${round}`), () =>
      this.cli.limit(async () => {
        const files = JSON.stringify({
          apiVersion: BUNDLE.apiVersion,
          kind: CONTENT.kind,
          metadata,
          content,
        });
        const answer = await this.deploy(`${files}\n---\n${deployment}\n`, version);
        this.progress(`Rendered ${++this.done} of ${this.results.size}`);
        return "error" in answer ? answer : { objects: this.objectsIn(answer.stdout) };
      }),
    );
  }

  private contentOf({ bundle, capabilities }: Installation): { id: string; content: string } {
    const key = JSON.stringify([capabilities?.apis ?? [], capabilities?.isComplete ?? false]);
    return this.contents.getOrInsert(bundle, new Map()).getOrInsertComputed(key, () => {
      const json = JSON.stringify({ resources: filesWith(bundle.spec.resources, capabilities) });
      return { id: sha256(json), content: gzipSync(json, { level: 1 }).toString("base64") };
    });
  }

  /** The values go to the CLI on standard input. Windows has no file for that, so there they go into a private one. */
  private async deploy(input: string, kubeVersion: string): Promise<Answer> {
    const args = ["deploy", "--dry-run", "--kube-version", kubeVersion, "-i"];
    if (this.hasStdinFile) return this.cli.run([...args, "/dev/stdin"], { input });
    await using folder = new PrivateFolder();
    await Bun.write(join(folder.path, "input.yaml"), input);
    return await this.cli.run([...args, join(folder.path, "input.yaml")]);
  }

  private objectsIn(stdout: string): Manifest[] {
    const objects = this.cli.parse(stdout);
    if (objects !== null && !Array.isArray(objects))
      throw new UserError(`${this.cli.path} printed no list of objects; --no-objects plans without it`);
    return (objects ?? []).filter((one): one is Manifest => isMap(one) && isMap(one.metadata));
  }
}
