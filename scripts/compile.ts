import { join } from "node:path";
import { $ } from "bun";

export const ROOT: string = join(import.meta.dir, "..");
export const BINARY: string = join(ROOT, "dist", "kubectl-fleetdoctor");

const FLAGS: string[] = [
  "--compile",
  "--minify",
  // Bytecode cuts start-up to a third, and only runs together with the ESM format.
  "--bytecode",
  "--format=esm",
  // Drops the runtime's unused APIs, two fifths of the file. It is experimental, so every build has it
  // and the tests run what is shipped.
  "--trim",
  // Most runs end within seconds, so compiling all warm code to machine code costs more CPU than it saves.
  "--compile-jit-policy=8",
  // Otherwise the binary obeys a .env, and runs a bunfig.toml's preload script, in the user's folder.
  "--no-compile-autoload-dotenv",
  "--no-compile-autoload-bunfig",
];

export async function compile(outfile: string = BINARY, extraFlags: string[] = []): Promise<void> {
  await $`${process.execPath} build ${FLAGS} ${extraFlags} --outfile ${outfile} src/main.ts`
    .cwd(ROOT)
    .quiet();
}
