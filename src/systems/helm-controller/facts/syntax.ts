// Reads each source of values as Helm will. Only line numbers and top-level key names leave this file.

import { fromBase64 } from "#encoding/digest.ts";
import { isMap } from "#encoding/json.ts";
import { yamlProblemIn } from "#encoding/yaml.ts";
import { type ObjectRef, refOf } from "#kube/objects.ts";
import type { Store } from "#store/store.ts";
import { OWNER_ANNOTATION } from "../api/objects.ts";
import { type Chart, SECRETS } from "../sources/index.ts";
import type { Chain } from "./chain.ts";

export type ValuesSyntax = { source: ObjectRef; field: string; problem?: string; dottedKeys: string[] };

/** The Job replaces this before Helm reads the file. As it stands, it is no YAML. */
const PLACEHOLDER = "%{KUBERNETES_API}%";
const DOTTED_KEY = /^[\w-]{1,63}(\.[\w-]{1,63}){1,8}$/;

/** The sources that have something wrong with them. */
export function valuesSyntaxOf(store: Store, { chart, config }: Chain): ValuesSyntax[] {
  const ofOwner = (kind: string, { metadata, spec }: Chart): ValuesSyntax[] => [
    syntaxOf(refOf(kind, metadata), "spec.valuesContent", spec.valuesContent),
    ...(spec.valuesSecrets ?? []).flatMap(({ name = "", keys = [] }) => {
      const ref = refOf("Secret", { namespace: metadata.namespace, name });
      return keys.map((key) =>
        syntaxOf(ref, `key ${key}`, fromBase64(store.get(SECRETS, ref)?.data?.[key] ?? "").toString()),
      );
    }),
  ];
  const all = [...ofOwner("HelmChart", chart), ...(config ? ofOwner("HelmChartConfig", config) : [])];
  return all.filter(({ problem, dottedKeys }) => problem || dottedKeys.length > 0);
}

function syntaxOf(source: ObjectRef, field: string, text: string = ""): ValuesSyntax {
  const { problem, documents = [] } = yamlProblemIn(text.replaceAll(PLACEHOLDER, "host"));
  const [values = null] = documents;
  return {
    source,
    field,
    problem: problem ?? (values === null || isMap(values) ? undefined : "it is not a YAML map"),
    dottedKeys: isMap(values) ? Object.keys(values).filter((key) => DOTTED_KEY.test(key)) : [],
  };
}

/** Rancher adds `global.cattle` to every config that it writes, so that alone is no value of the user's. */
export function emptiedConfigOf({ config }: Chain): { isRanchers: boolean } | undefined {
  if (!config || (config.metadata.generation ?? 1) < 2 || config.spec.valuesSecrets?.length) return undefined;
  const { problem, documents = [] } = yamlProblemIn(config.spec.valuesContent ?? "");
  const isEmpty = (values: unknown): boolean =>
    Object.entries(isMap(values) ? values : {}).every(
      ([key, value]) =>
        key === "global" && isMap(value) && Object.keys(value).every((inner) => inner === "cattle"),
    );
  return !problem && [...documents, config.spec.values].every(isEmpty)
    ? { isRanchers: config.metadata.annotations?.[OWNER_ANNOTATION] === "managed-chart-config" }
    : undefined;
}
