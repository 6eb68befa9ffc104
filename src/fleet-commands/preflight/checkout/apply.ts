// Runs `fleet apply` as a GitRepo's job would: argsAndEnvs and newJobSpec in internal/cmd/controller/gitops/reconciler.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { because, explain } from "#analysis/errors/explain.ts";
import { namesOf } from "#analysis/errors/mask.ts";
import type { Env } from "#host.ts";
import { ObjectFinder } from "#input/objects.ts";
import { shapeChecker } from "#input/shapes.ts";
import { idOf, type KubeObject, typeOf } from "#kube/objects.ts";
import { MINUTE } from "#support/duration.ts";
import { LABEL } from "#systems/fleet/api/labels.ts";
import { BUNDLE } from "#systems/fleet/api/resources.ts";
import type { Bundle } from "#systems/fleet/api/shapes.ts";
import { targetsOf } from "#systems/fleet/model/targeting.ts";
import { FleetVersion } from "#systems/fleet/versions.ts";
import type { FleetCli } from "../fleet-cli.ts";
import { type Job, pathsOf, WHOLE_BUNDLES } from "../sources.ts";
import type { Problem } from "../types.ts";
import type { Copy } from "./clone.ts";

/** The user's own login for chart repositories. The cluster's is never read. */
export type ChartLogin = { username?: string; password?: string; caFile?: string };

/** The CLI wants a kubeconfig, and never connects. */
const NO_CLUSTER: string = JSON.stringify({
  apiVersion: "v1",
  kind: "Config",
  "current-context": "none",
  clusters: [{ name: "none", cluster: { server: "https://127.0.0.1:1" } }],
  contexts: [{ name: "none", context: { cluster: "none" } }],
});

/** A download needs these to leave the machine, and to trust the server. */
const OF_NETWORK = /^(?:(?:https?|no)_proxy|SSL_CERT_(?:FILE|DIR))$/i;
/** OpenSSH finds the user's keys without HOME. */
const SSH_WITHOUT_KEYS = "ssh -F none -o IdentityFile=none -o IdentityAgent=none -o BatchMode=yes";
const SEPARATORS = ":,|?<>";
const TIMEOUT_MS: number = 10 * MINUTE;

export class Applier {
  private runs = 0;
  /** Most Bundles are the same in the change and in its base, so each document is parsed once. */
  private readonly parsed: Map<string, Bundle[]> = new Map();

  constructor(
    private readonly cli: Promise<FleetCli>,
    private readonly scratch: string,
    private readonly login: ChartLogin,
    private readonly env: Env,
  ) {}

  /** Gives the Bundles that the job would write, or the error on which it would stop. */
  async apply(gitRepo: Job, { root, files }: Copy): Promise<Bundle[] | Problem> {
    const cli = await this.cli;
    const home = join(this.scratch, `job-${++this.runs}`);
    mkdirSync(home);
    const saved = (name: string, text: string): string => {
      writeFileSync(join(home, name), text);
      return join(home, name);
    };
    const targets = targetsOf(gitRepo);
    const { username, password, caFile } = this.login;
    const { helmRepoURLRegex: pattern } = gitRepo.spec;
    const args = [
      // With a file, the CLI's writers race to create it, and a Bundle is sometimes lost.
      ...["apply", "--output", "-", "--commit", "uncommitted"],
      ...["--targets-file", saved("targets.json", JSON.stringify({ targets, targetRestrictions: targets }))],
      // Without a pattern, older releases send the login to every repository that a change names.
      ...(pattern && password ? ["--password-file", saved("password", password)] : []),
      ...(pattern ? ["--helm-repo-url-regex", `^(?:${pattern})`] : []),
      ...(caFile ? ["--cacerts-file", caFile] : []),
      // Whether the controller allows ImageScans is not known, and they change no cluster.
      ...(FleetVersion.of(cli.release).does("hasImageScanFlag") ? ["--imagescan-enabled"] : []),
      ...argumentsOf(gitRepo),
    ];
    const env = {
      ...Object.fromEntries(Object.entries(this.env).filter(([name]) => OF_NETWORK.test(name))),
      ...Object.fromEntries(["HOME", "USERPROFILE", "TMPDIR", "TMP"].map((name) => [name, home])),
      KUBECONFIG: saved("kubeconfig", NO_CLUSTER),
      HELM_USERNAME: pattern && username,
      GIT_SSH_COMMAND: SSH_WITHOUT_KEYS,
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_TERMINAL_PROMPT: "0",
    };
    const answer = await cli.limit(() => cli.run(args, { cwd: root, env, timeoutMs: TIMEOUT_MS }));
    if ("error" in answer) return this.failure(gitRepo, answer.error.replaceAll(`${root}/`, ""), files);
    // Helm's progress lines come first, and the CLI puts no separator between two Bundles.
    const documents = answer.stdout
      .split(/^(?:---\n)?(?=apiVersion: )/m)
      .filter((text) => text.startsWith("apiVersion: "));
    return documents.flatMap((text) =>
      this.parsed.getOrInsertComputed(text, () => bundlesIn(cli.parse(text))),
    );
  }

  /** An error of the network or of a login is this machine's, and need not be the job's. */
  private failure({ metadata, spec }: Job, error: string, files: string[]): Problem {
    const names = [namesOf([...files, ...files.flatMap((file) => file.split("/"))])];
    const explanation = explain(error, () => ({ names, values: [], messages: new Set() }));
    const has = (...wanted: string[]): boolean =>
      explanation.errors?.some(({ name }) => wanted.includes(name)) ?? false;
    const isOurs = has(
      "login",
      "certificate",
      "no-such-host",
      "connection",
      "request-timeout",
      "ssh-key",
      "host-key",
    );
    const ofLogin = spec.helmRepoURLRegex
      ? " Give a login in HELM_USERNAME and HELM_PASSWORD."
      : " The GitRepo has no helmRepoURLRegex, so no login is sent.";
    return {
      code: "apply-failed",
      severity: "error",
      kind: "GitRepo",
      bundle: idOf(metadata),
      clusters: [],
      message: isOurs
        ? `${because("fleet apply cannot download a chart from here, so nothing of this GitRepo is planned", explanation)}${has("login") ? ofLogin : ""}`
        : because("Its job will fail, and no Bundle will change", explanation),
      evidence: { isLocal: isOurs },
      text: explanation.text,
    };
  }
}

const requireShape: (object: KubeObject) => void = shapeChecker([WHOLE_BUNDLES]);

/** The document is checked and cut down like a file of `-f`. It may also be an ImageScan. */
function bundlesIn(document: unknown): Bundle[] {
  const bundles: Bundle[] = [];
  new ObjectFinder("", (object) => {
    requireShape(object);
    if (typeOf(object) === typeOf(BUNDLE)) bundles.push(WHOLE_BUNDLES.slim(object));
  }).add({ document, isPartial: false });
  return bundles;
}

/** The flags that shape the Bundles, and then the name and the paths. */
function argumentsOf(gitRepo: Job): string[] {
  const { metadata, spec } = gitRepo;
  const labels = Object.entries({ ...metadata.labels, [LABEL.repo]: metadata.name });
  const drift = spec.correctDrift?.enabled ? spec.correctDrift : undefined;
  const switches = {
    paused: spec.paused,
    "keep-resources": spec.keepResources,
    "delete-namespace": spec.deleteNamespace,
    "correct-drift": drift,
    "correct-drift-force": drift?.force,
    "correct-drift-keep-fail-history": drift?.keepFailHistory,
  };
  const bundles = spec.bundles ?? [];
  const separator = [...SEPARATORS].find(
    (one) => !bundles.some(({ base, options }) => `${base}${options}`.includes(one)),
  );
  return [
    `--label=${labels.map(([key, value]) => `${key}=${value}`)}`,
    `--namespace=${metadata.namespace}`,
    `--service-account=${spec.serviceAccount ?? ""}`,
    `--sync-generation=${spec.forceSyncGeneration ?? 0}`,
    `--target-namespace=${spec.targetNamespace ?? ""}`,
    ...Object.entries(switches).flatMap(([flag, isSet]) => (isSet ? `--${flag}` : [])),
    ...(bundles.length > 0 ? ["--driven-scan", `--driven-scan-sep=${separator}`] : []),
    "--",
    metadata.name,
    ...(bundles.length > 0
      ? bundles.map(({ base = "", options }) => (options ? `${base}${separator}${options}` : base))
      : pathsOf(gitRepo)),
  ];
}
