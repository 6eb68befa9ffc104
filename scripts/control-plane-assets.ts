import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { $ } from "bun";
import { ROOT } from "./compile.ts";

const PROGRAMS: string[] = ["etcd", "kube-apiserver", "kubectl"];
const PACKAGES: string[] = ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd"];
const PREFIX: string = join(ROOT, ".cache", "control-plane");

/** The path of a Kubernetes program: from KUBEBUILDER_ASSETS, else our own install, else PATH. */
export function findProgram(name: string): string | null {
  const folders = [process.env.KUBEBUILDER_ASSETS, join(PREFIX, "bin"), process.env.PATH];
  return Bun.which(name, { PATH: folders.filter(Boolean).join(delimiter) });
}

export function hasControlPlane(): boolean {
  return !process.env.WITHOUT_SERVERS && PROGRAMS.every(findProgram);
}

/** Installs what is missing from conda-forge, where a conda client is at hand. */
export async function installControlPlane(): Promise<void> {
  const conda = ["micromamba", "mamba", "conda"].find((name) => Bun.which(name));
  if (hasControlPlane() || !conda) return;
  console.error(`Installing ${PROGRAMS.join(", ")} from conda-forge with ${conda}`);
  const verb = existsSync(join(PREFIX, "conda-meta")) ? "install" : "create";
  await $`${conda} ${verb} -y -q -p ${PREFIX} --override-channels -c conda-forge ${PACKAGES}`.nothrow();
}
