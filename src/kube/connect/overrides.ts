type TextField =
  "kubeconfig" | "context" | "cluster" | "user" | "server" | "tls-server-name" | "certificate-authority";
type UserField = "token" | "client-certificate" | "client-key" | "username" | "password" | "as" | "as-uid";

/** client-go's ConfigOverrides: what replaces parts of the kubeconfig, named as its fields are. */
export type ConfigOverrides = Partial<
  Record<TextField | UserField, string> &
    Record<"insecure-skip-tls-verify" | "disable-compression", boolean> &
    Record<"as-group" | "as-user-extra", string[]> & { timeoutMs: number }
>;

/** What still holds for another context. A token or a server's address was meant for one cluster alone. */
export function forContext(overrides: ConfigOverrides, context: string): ConfigOverrides {
  const kept = [
    "kubeconfig",
    "timeoutMs",
    "disable-compression",
    "as",
    "as-uid",
    "as-group",
    "as-user-extra",
  ];
  return {
    ...Object.fromEntries(Object.entries(overrides).filter(([name]) => kept.includes(name))),
    context,
  };
}
