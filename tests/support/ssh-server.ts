// OpenSSH's server on loopback. It lets the present user in with one key, to read Git repositories by their paths.

import { userInfo } from "node:os";
import { $ } from "bun";
import { scratchFolder } from "./binary.ts";
import { eventually, freePort } from "./wait.ts";

export const SSHD = process.env.SSHD;

export async function serveSsh() {
  const folder = scratchFolder();
  const port = freePort();
  for (const name of ["host", "right", "wrong"]) await $`ssh-keygen -q -t ed25519 -N "" -f ${folder}/${name}`;
  const settings = {
    ListenAddress: `127.0.0.1:${port}`,
    HostKey: `${folder}/host`,
    AuthorizedKeysFile: `${folder}/right.pub`,
    PasswordAuthentication: "no",
    KbdInteractiveAuthentication: "no",
    StrictModes: "no",
    PidFile: "none",
  };
  const flags = Object.entries(settings).map(([name, value]) => `-o${name}=${value}`);
  const server = Bun.spawn([SSHD, "-D", "-f", "/dev/null", ...flags]);
  const knownHosts = await eventually(() => $`ssh-keyscan -p ${port} 127.0.0.1`.text(), "sshd answers");
  return {
    url: `ssh://${userInfo().username}@127.0.0.1:${port}`,
    knownHosts,
    keyFile: (name: "right" | "wrong") => `${folder}/${name}`,
    [Symbol.dispose]: () => server.kill(),
  };
}
