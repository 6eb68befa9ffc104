// Where the agent looks for `helm.valuesFrom`: getValues in internal/helmdeployer/install.go.

import { CONFIG_MAP, type ObjectRef, refOf, SECRET } from "#kube/objects.ts";
import type { KeyRef, Options } from "../api/shapes.ts";

const DEFAULT_KEY = "values.yaml";

export type ValuesReference = {
  object: ObjectRef;
  key: string;
  /** Fleet copies it from the management cluster, and then redeploys by itself. */
  isCopied: boolean;
};

/** In the order in which they are merged. */
export function valuesReferencesOf(
  options: Options,
  releaseNamespace: string | undefined,
): ValuesReference[] {
  const referenceTo = (kind: string, { name = "", namespace, key }: KeyRef): ValuesReference => {
    const isCopied = (options.downstreamResources ?? []).some(
      (copied) => copied.name === name && copied.kind?.toLowerCase() === kind.toLowerCase(),
    );
    const object = refOf(kind, { namespace: (!isCopied && namespace) || releaseNamespace, name });
    return { object, key: key || DEFAULT_KEY, isCopied };
  };
  return (options.helm?.valuesFrom ?? []).flatMap(({ configMapKeyRef, secretKeyRef }) => [
    ...(configMapKeyRef ? [referenceTo(CONFIG_MAP.kind, configMapKeyRef)] : []),
    ...(secretKeyRef ? [referenceTo(SECRET.kind, secretKeyRef)] : []),
  ]);
}
