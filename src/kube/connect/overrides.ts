type TextField =
  "kubeconfig" | "context" | "cluster" | "user" | "server" | "tls-server-name" | "certificate-authority";
type UserField = "token" | "client-certificate" | "client-key" | "username" | "password" | "as" | "as-uid";

/** client-go's ConfigOverrides: what replaces parts of the kubeconfig, named as its fields are. */
export type ConfigOverrides = Partial<
  Record<TextField | UserField, string> &
    Record<"insecure-skip-tls-verify" | "disable-compression", boolean> &
    Record<"as-group" | "as-user-extra", string[]> & { timeoutMs: number }
>;
