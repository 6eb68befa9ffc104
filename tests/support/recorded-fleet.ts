// Stands in for Fleet's CLI, with the answers that the real one gave. With RECORD_FLEET_CLI it asks that one, and
// keeps each answer.

import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const ANSWERS = join(import.meta.dir, "../fixtures/fleet-cli");

/** A folder for PATH, with a `fleet` in it. */
export function recordedFleet(folder: string) {
  const command = [process.execPath, import.meta.path, process.env.RECORD_FLEET_CLI ?? "", folder].map(
    (word) => `'${word}'`,
  );
  writeFileSync(join(folder, "fleet"), `#!/bin/sh\nexec ${command.join(" ")} "$@"\n`, { mode: 0o755 });
  return folder;
}

async function answer(real: string, folder: string, args: string[]) {
  if (args[0] === "--version") return { code: 0, stdout: "fleet version v0.16.1 (recorded)\n", stderr: "" };
  const input = await Bun.stdin.text();
  const [{ content }, deployment] = input.split("\n---\n").map((text) => JSON.parse(text));
  const files = Buffer.from(Bun.gunzipSync(Buffer.from(content, "base64"))).toString();
  const key = Bun.SHA256.hash(JSON.stringify([args, files, deployment]), "hex").slice(0, 12);
  // A plan renders the same input twice to see what is random, so such an input has a second answer.
  const marker = join(folder, `${process.ppid}-${key}`);
  const isRandom = existsSync(marker) && /\brand[A-Z]/.test(files);
  writeFileSync(marker, "");
  const path = join(ANSWERS, `${key}${isRandom ? "-again" : ""}.json`);
  if (real) {
    const { exitCode, stdout, stderr } = Bun.spawnSync([real, ...args], { stdin: Buffer.from(input) });
    const said = { code: exitCode, stdout: `${stdout}`, stderr: `${stderr}`.replace(/time="[^"]*" /g, "") };
    await Bun.write(path, JSON.stringify(said));
  }
  return Bun.file(path).json();
}

if (import.meta.main) {
  const [real, folder, ...args] = process.argv.slice(2);
  const { code, stdout, stderr } = await answer(real, folder, args);
  await Promise.all([Bun.write(Bun.stdout, stdout), Bun.write(Bun.stderr, stderr)]);
  process.exitCode = code;
}
