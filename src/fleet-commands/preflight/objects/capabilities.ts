// Tells a chart which APIs its cluster serves. Fleet's CLI takes no such list, so the question is rewritten in the
// templates that the CLI is given.

import { groupOf } from "#kube/objects.ts";
import { textOf } from "#systems/fleet/api/files.ts";
import type { Bundle, BundleResource } from "#systems/fleet/api/shapes.ts";
import type { Capabilities, Installation } from "./types.ts";

/** Fleet's own default is older than most charts accept. A Cluster does not record its version. */
export const ASSUMED_VERSION = "v1.33.0";
/** A chart that is given this takes every API for served. */
export const EVERY_API = "*";

const HAS = /(?<![\w).$])((?:\$\w*)?(?:\.\w+)*\.Capabilities\.APIVersions)\.Has\b/g;
const API = /^[\w./-]+$/;

/** The groups of Kubernetes itself. Others under k8s.io, such as the Gateway API's, come as CRDs. */
const BUILT_IN =
  /^(?:[a-z]*|(?:admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

export const isBuiltIn = (apiVersion: string): boolean => BUILT_IN.test(groupOf(apiVersion));

export const isTemplate = ({ name = "" }: BundleResource): boolean => /(^|\/)templates\//.test(name);

const mentions: WeakMap<Bundle, (word: string) => boolean> = new WeakMap();

function mentionsOf(bundle: Bundle): (word: string) => boolean {
  return mentions.getOrInsertComputed(bundle, () => {
    const files = (bundle.spec.resources ?? []).filter(
      (one) => isTemplate(one) || one.name?.endsWith("values.yaml"),
    );
    const [texts, answers] = [files.map(textOf), new Map<string, boolean>()];
    return (word) => answers.getOrInsertComputed(word, () => texts.some((text) => text.includes(word)));
  });
}

/** Keeps only the APIs that the chart could ask for, so that clusters which differ in others are rendered once. */
export function withCapabilities(installation: Installation, capabilities: Capabilities): Installation {
  const { bundle, options } = installation;
  const isMentioned = mentionsOf(bundle);
  const { kubeVersion, isComplete } = capabilities;
  if (!isMentioned("APIVersions.Has"))
    return { bundle, options, capabilities: { kubeVersion, isComplete, apis: [] } };
  const values = JSON.stringify(options.helm?.values ?? {});
  const apis = capabilities.apis.filter((api) => {
    const [group = ""] = api.split("/");
    return (isComplete || !isBuiltIn(`${group}/`)) && (isMentioned(group) || values.includes(group));
  });
  return { bundle, options, capabilities: { kubeVersion, isComplete, apis } };
}

/** `regexMatch PATTERN` takes the API as its last argument, just as `Has` does. No line of a file moves. */
export function filesWith(
  files: BundleResource[] | undefined,
  { apis = [], isComplete }: Partial<Capabilities> = {},
): BundleResource[] | undefined {
  if (apis.length === 0) return files;
  const served = apis.includes(EVERY_API)
    ? ".*"
    : apis.flatMap((api) => (API.test(api) ? api.replaceAll(".", "[.]") : [])).join("|");
  const question = (_: string, assumed: string): string =>
    isComplete
      ? `regexMatch \`^(${served})$\``
      : `regexMatch (printf \`^(${served}|%s)$\` (join \`|\` ${assumed}))`;
  return files?.map((file) => {
    const text = isTemplate(file) ? textOf(file) : "";
    return text.includes("APIVersions.Has")
      ? { name: file.name, content: text.replace(HAS, question) }
      : file;
  });
}
