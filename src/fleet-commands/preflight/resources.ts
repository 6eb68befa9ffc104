// The Kubernetes objects that a Bundle's files declare.
import { isMap } from "#encoding/json.ts";
import { parseYaml } from "#encoding/yaml.ts";
import { textOf } from "#systems/fleet/api/files.ts";
import type { Bundle, BundleResource } from "#systems/fleet/api/shapes.ts";

const MANIFEST = /\.(ya?ml|json)$/;
/** Patches and kustomize's own files name objects, but install none. */
const NOT_INSTALLED = /(^|\/)(overlays\/|kustomization\.ya?ml$)/;
/** What Fleet puts in place of `{{ … }}` before it parses a file. */
export const TEMPLATED = "TEMPLATED";

export type Identity = { kind: string; name: string; namespace?: string };

export type Declared = Identity & {
  apiVersion?: string;
  file: string;
  /** Fleet compares only the first document of each file. */
  isFirst: boolean;
  /** Fleet tries to unpack a file without undoing its base64, fails, and skips it. */
  isEncoded: boolean;
  isInstalled: boolean;
  /** For one that was rendered: where it was. */
  clusters?: Set<string>;
};

/** Several versions of a Bundle share their list of files. */
const declared: WeakMap<BundleResource[], Declared[]> = new WeakMap();

export function declaredIn({ spec: { resources } }: Bundle): Declared[] {
  return resources ? declared.getOrInsertComputed(resources, parseFiles) : [];
}

function parseFiles(resources: BundleResource[]): Declared[] {
  return resources.flatMap((resource) => {
    const file = resource.name ?? "";
    const isInstalled = MANIFEST.test(file) && !NOT_INSTALLED.test(file);
    const documents = textOf(resource)
      .split(/^---(?:\s.*)?$/m)
      .filter((document) => /^\s*[^\s#]/m.test(document));
    return documents.flatMap((document, index) => {
      const asFleetReads = identityIn(document.replace(/\{\{[^}]+\}\}/g, TEMPLATED));
      // Lines such as `{{- if … }}` make that no YAML at all, and Fleet gives up on the file.
      const identity =
        asFleetReads ??
        identityIn(document.replace(/^[ \t]*\{\{.*\}\}[ \t]*$/gm, "").replace(/\{\{[^}]+\}\}/g, TEMPLATED));
      const isFirst = index === 0 && asFleetReads !== undefined;
      return identity
        ? { ...identity, file, isFirst, isEncoded: Boolean(resource.encoding), isInstalled }
        : [];
    });
  });
}

function identityIn(document: string): (Identity & { apiVersion?: string }) | undefined {
  try {
    const object = parseYaml(document);
    if (!isMap(object) || typeof object.kind !== "string" || !isMap(object.metadata)) return undefined;
    const { name, namespace } = object.metadata;
    const { apiVersion } = object;
    return {
      apiVersion: typeof apiVersion === "string" && !apiVersion.includes(TEMPLATED) ? apiVersion : undefined,
      kind: object.kind,
      name: String(name ?? ""),
      namespace: namespace ? String(namespace) : undefined,
    };
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

const definedKinds: WeakMap<Bundle, Set<string>> = new WeakMap();

/** The kinds that its CRDs define, each as `group Kind`. A CRD is mostly large and often templated, so it is not parsed. */
export function definedKindsIn(bundle: Bundle): Set<string> {
  return definedKinds.getOrInsertComputed(bundle, ({ spec }) => {
    const documents = (spec.resources ?? [])
      .filter(({ name = "" }) => MANIFEST.test(name))
      .map(textOf)
      .filter((text) => text.includes("CustomResourceDefinition"))
      .flatMap((text) => text.split(/^---/m));
    const kinds = documents.flatMap((text) => {
      const group = /\bgroup"?: *["']?([\w.-]+)/.exec(text)?.[1];
      const kind = /\bnames"?:[\s\S]{0,1000}?\bkind"?: *["']?(\w+)/.exec(text)?.[1];
      return group && kind ? `${group} ${kind}` : [];
    });
    return new Set(kinds);
  });
}
