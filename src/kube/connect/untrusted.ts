// A kubeconfig from a Secret. Whoever can write that Secret chooses its content, so it may not make us run a
// program or read a file, and nothing of the operator's own is added to it.

import { UserError } from "#support/errors.ts";
import { serverUrl } from "./address.ts";
import { kubeconfigFrom } from "./kubeconfig.ts";
import type { User } from "./schema.ts";
import { chooseTarget, type Target } from "./target.ts";

const REFUSED: (keyof User)[] = ["exec", "auth-provider", "tokenFile", "client-certificate", "client-key"];

export function untrustedTarget(bytes: Buffer, name: string): Target {
  const config = kubeconfigFrom(bytes, name);
  if (!config.contexts.get(config.currentContext ?? "")?.cluster)
    throw new UserError("its kubeconfig has no current-context with a cluster");
  const { cluster, user } = chooseTarget(config, {});
  const field = cluster["certificate-authority"] ? "certificate-authority" : REFUSED.find((one) => user[one]);
  if (field)
    throw new UserError(`its kubeconfig is refused, since ${field} would run a program or read a file here`);
  // A plain address could be a `kubectl proxy` on this machine, which adds the operator's credentials.
  if (serverUrl(cluster.server ?? "").protocol !== "https:")
    throw new UserError("its kubeconfig is refused, since its server is not https://");
  return { cluster, user };
}
