// Finds, reads and merges kubeconfig files by the rules of client-go's tools/clientcmd/loader.go.

import { existsSync } from "node:fs";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { loadAll, YAML11_SCHEMA, YAMLException } from "js-yaml";
import { getDotPath, safeParse } from "valibot";
import type { Host } from "#host.ts";
import { UserError } from "#support/errors.ts";
import { quoted, readSetting } from "./files.ts";
import type { ConfigOverrides } from "./overrides.ts";
import {
  type Context,
  KUBECONFIG_SCHEMA,
  type KubeconfigCluster,
  type KubeconfigFile,
  type User,
} from "./schema.ts";

export type Kubeconfig = {
  /** Where it was looked for, whether or not the files exist. */
  paths: string[];
  currentContext?: string;
  clusters: Map<string, KubeconfigCluster>;
  users: Map<string, User>;
  contexts: Map<string, Context>;
};

/** The first file to define a name wins, whole, and so does the first `current-context`. */
export function loadKubeconfig(overrides: ConfigOverrides, host: Host): Kubeconfig {
  const paths = overrides.kubeconfig ? [overrides.kubeconfig] : defaultPaths(host);
  const files = paths.filter((path) => overrides.kubeconfig || existsSync(path)).map(readKubeconfig);
  return merged(paths, files);
}

/** One that is not a file. `name` stands for it in messages. */
export function kubeconfigFrom(bytes: Buffer, name: string): Kubeconfig {
  return merged([name], [parseKubeconfig(bytes, name)]);
}

function merged(paths: string[], files: KubeconfigFile[]): Kubeconfig {
  const lastFirst = files.toReversed();
  return {
    paths,
    currentContext: files.map((file) => file["current-context"] ?? "").find(Boolean),
    clusters: new Map(lastFirst.flatMap((file) => file.clusters).map((it) => [it.name, it.cluster])),
    users: new Map(lastFirst.flatMap((file) => file.users).map((it) => [it.name, it.user])),
    contexts: new Map(lastFirst.flatMap((file) => file.contexts).map((it) => [it.name, it.context])),
  };
}

function defaultPaths({ env, home }: Host): string[] {
  if (!env.KUBECONFIG) return [join(home, ".kube", "config")];
  return [...new Set(env.KUBECONFIG.split(delimiter).filter(Boolean))];
}

function readKubeconfig(path: string): KubeconfigFile {
  const file = parseKubeconfig(readSetting(path, "kubeconfig"), path);
  anchorPaths(file, dirname(resolve(path)));
  return file;
}

function parseKubeconfig(bytes: Buffer, path: string): KubeconfigFile {
  const result = safeParse(KUBECONFIG_SCHEMA, parseYaml(bytes, path) ?? {});
  if (!result.success) {
    // The library's own message quotes the value, which may be a credential.
    const [issue] = result.issues;
    const field = getDotPath(issue);
    throw malformed(path, field ? `${quoted(field)} must be ${issue.expected}` : "it is not a mapping");
  }
  rejectRepeatedNames(result.output, path);
  return result.output;
}

function parseYaml(bytes: Buffer, path: string): unknown {
  const text = legacyHookDecode(bytes);
  try {
    // Like kubectl: YAML 1.1, the last of two equal keys, and only the first document.
    return loadAll(text, { schema: YAML11_SCHEMA, json: true })[0];
  } catch (error) {
    // The parser's message shows the lines around the fault, credentials included.
    const line = error instanceof YAMLException && error.mark ? ` at line ${error.mark.line + 1}` : "";
    throw malformed(path, `invalid YAML${line}`);
  }
}

function rejectRepeatedNames(file: KubeconfigFile, path: string): void {
  for (const list of ["clusters", "users", "contexts"] as const) {
    const byName = Map.groupBy<string, { name: string }>(file[list], ({ name }) => name);
    const [repeated] = [...byName].find(([, entries]) => entries.length > 1) ?? [];
    if (repeated !== undefined) throw malformed(path, `two ${list} are named ${quoted(repeated)}`);
  }
}

/** Relative paths start at the folder of the file that holds them. */
function anchorPaths(file: KubeconfigFile, folder: string): void {
  for (const { cluster } of file.clusters) {
    cluster["certificate-authority"] &&= resolve(folder, cluster["certificate-authority"]);
  }
  for (const { user } of file.users) {
    for (const field of ["tokenFile", "client-certificate", "client-key"] as const) {
      user[field] &&= resolve(folder, user[field]);
    }
    // A bare command is looked up on PATH instead.
    if (user.exec?.command && user.exec.command !== basename(user.exec.command)) {
      user.exec.command = resolve(folder, user.exec.command);
    }
  }
}

function malformed(path: string, cause: string): UserError {
  return new UserError(`cannot load kubeconfig ${quoted(path)}: ${cause}`);
}
