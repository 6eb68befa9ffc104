import { dump } from "js-yaml";

const EXEC_VERSION = "client.authentication.k8s.io/v1";

/** The text of a kubeconfig whose one cluster, user and context share a name. */
export const kubeconfig = (cluster: object, user: object, name = "main") =>
  dump(
    {
      apiVersion: "v1",
      kind: "Config",
      "current-context": name,
      clusters: [{ name, cluster }],
      users: [{ name, user }],
      contexts: [{ name, context: { cluster: name, user: name } }],
    },
    { skipInvalid: true },
  );

export const execUser = (exec: object) => ({
  exec: { apiVersion: EXEC_VERSION, interactiveMode: "Never", ...exec },
});

export const script = (body: string) => `#!/bin/sh\n${body}\n`;

/** Shell code that prints an ExecCredential, expanding any `$variable` in it. */
export const answer = (status: object, apiVersion = EXEC_VERSION) =>
  `cat <<END\n${JSON.stringify({ apiVersion, kind: "ExecCredential", status })}\nEND`;
