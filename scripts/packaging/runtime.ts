import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import lockfile from "../../package-lock.json";
import type { Platform } from "./manifest.ts";

const LOCKED: Record<string, { version?: string; integrity?: string }> = lockfile.packages;

/** The platform as `bun build --target` spells it. */
export function bunTarget({ selector }: Platform): string {
  const { os, arch } = selector.matchLabels;
  return `bun-${os}-${arch === "amd64" ? "x64" : arch}`;
}

export function isHost(platform: Platform): boolean {
  return bunTarget(platform) === `bun-${process.platform.replace("win32", "windows")}-${process.arch}`;
}

/** Unpacks a platform's Bun from npm, checked against the lockfile, and returns the executable's path. */
export async function fetchRuntime(platform: Platform, scratch: string): Promise<string> {
  const name = `@oven/${bunTarget(platform).replace("arm64", "aarch64")}`;
  const locked = LOCKED[`node_modules/${name}`];
  if (!locked) throw new Error(`package-lock.json has no ${name}`);
  const folder = join(scratch, bunTarget(platform));
  mkdirSync(folder);
  const [packed] = await $`npm pack --json --prefer-offline ${name}@${locked.version}`.cwd(folder).json();
  if (packed.integrity !== locked.integrity) throw new Error(`${name} does not match package-lock.json`);
  await $`tar -xzf ${packed.filename}`.cwd(folder);
  return join(folder, "package", "bin", platform.bin.endsWith(".exe") ? "bun.exe" : "bun");
}
