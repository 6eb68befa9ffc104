// `npm run rootfs`: all that the image holds. That is the binary, and this machine's glibc, which it needs.
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { BINARY, compile, ROOT } from "./compile.ts";

export async function writeRootfs(folder: string): Promise<void> {
  if (process.platform !== "linux") throw new Error("the image can only be built on Linux");
  rmSync(folder, { recursive: true, force: true });
  const libraries = (await $`ldd ${BINARY}`.text()).match(/\/\S+/g) ?? [];
  for (const path of libraries) cpSync(path, join(folder, path), { dereference: true });
  cpSync(BINARY, join(folder, "usr/local/bin/kubectl-fleetdoctor"));
  mkdirSync(join(folder, "etc"));
  writeFileSync(join(folder, "etc/passwd"), "nonroot:x:65532:65532::/:/sbin/nologin\n");
}

if (import.meta.main) {
  await compile();
  await writeRootfs(join(ROOT, "dist/rootfs"));
}
