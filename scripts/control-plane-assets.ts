// Finds or installs the programs of the control plane that the tests and the benchmark start.

import { existsSync, mkdirSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { $ } from "bun";
import { ROOT } from "./compile.ts";

const KUBERNETES_PROGRAMS: string[] = ["kube-apiserver", "kubectl"];
const KUBERNETES_PACKAGES: string[] = ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3"];
const ETCD_VERSION = "3.6.17";
/**
 * The API server asks etcd for the progress of its watches. An etcd that cannot answer makes it refuse the watches
 * of Fleet's agent, which then sees no drift, and serve every consistent list from storage.
 */
const OLDEST_ETCD = "3.6.0";
const CACHE: string = join(ROOT, ".cache");
const CONDA_PREFIX: string = join(CACHE, "control-plane");
const ETCD_FOLDER: string = join(CACHE, "etcd");

export const HOW_TO_INSTALL = `Put kube-apiserver, kubectl and etcd ${OLDEST_ETCD} or later on PATH or in KUBEBUILDER_ASSETS.
Or install micromamba, mamba or conda, and they are fetched and built for you.`;

function folders(): string[] {
  const { KUBEBUILDER_ASSETS, PATH = "" } = process.env;
  return [KUBEBUILDER_ASSETS ?? "", ETCD_FOLDER, join(CONDA_PREFIX, "bin"), ...PATH.split(delimiter)];
}

const etcdVersions: Map<string, string> = new Map();

function versionOfEtcd(path: string): string {
  return etcdVersions.getOrInsertComputed(
    path,
    () => /etcd Version: (\S+)/.exec(Bun.spawnSync([path, "--version"]).stdout.toString())?.[1] ?? "unknown",
  );
}

function isCurrentEtcd(path: string): boolean {
  return Bun.semver.satisfies(versionOfEtcd(path), `>=${OLDEST_ETCD}`);
}

function copiesOf(name: string): string[] {
  return folders().flatMap((PATH) => (PATH && Bun.which(name, { PATH })) || []);
}

/** The path of a program: from KUBEBUILDER_ASSETS, else our own install, else PATH. An old etcd never counts. */
export function findProgram(name: string): string | null {
  return copiesOf(name).find((path) => name !== "etcd" || isCurrentEtcd(path)) ?? null;
}

export function hasControlPlane(): boolean {
  return !process.env.WITHOUT_SERVERS && [...KUBERNETES_PROGRAMS, "etcd"].every(findProgram);
}

/** Installs what is missing, and says which etcd will run. */
export async function installControlPlane(): Promise<void> {
  if (process.env.WITHOUT_SERVERS) return;
  if (!KUBERNETES_PROGRAMS.every(findProgram)) await installFromCondaForge(KUBERNETES_PACKAGES);
  for (const path of copiesOf("etcd").filter((one) => !isCurrentEtcd(one)))
    console.error(`Not using ${path}: etcd ${versionOfEtcd(path)} is older than ${OLDEST_ETCD}`);
  if (!findProgram("etcd")) await buildEtcd();
  const etcd = findProgram("etcd");
  if (etcd) console.error(`Using etcd ${versionOfEtcd(etcd)}`);
}

async function installFromCondaForge(packages: string[]): Promise<void> {
  const conda = ["micromamba", "mamba", "conda"].find((name) => Bun.which(name));
  if (!conda) return;
  console.error(`Installing ${packages.join(", ")} from conda-forge with ${conda}`);
  const verb = existsSync(join(CONDA_PREFIX, "conda-meta")) ? "install" : "create";
  await $`${conda} ${verb} -y -q -p ${CONDA_PREFIX} --override-channels -c conda-forge ${packages}`.nothrow();
}

/** Debian and conda-forge have only etcd 3.4, and `go install` refuses etcd's module, so it gets one around it. */
async function buildEtcd(): Promise<void> {
  if (!findProgram("go")) await installFromCondaForge(["go-nocgo"]);
  const go = findProgram("go");
  if (!go) return;
  console.error(`Building etcd ${ETCD_VERSION} from its Go module, which takes a few minutes the first time`);
  const [server, module] = ["go.etcd.io/etcd/server/v3", join(ETCD_FOLDER, "module")];
  rmSync(module, { recursive: true, force: true });
  mkdirSync(module, { recursive: true });
  await $`${go} mod init etcd && ${go} get -tool ${server}@v${ETCD_VERSION} && ${go} build -o ../etcd ${server}`
    .cwd(module)
    .env({ ...process.env, CGO_ENABLED: "0" })
    .nothrow();
}
