// Stands in for Fleet's CLI, with the answers that the real one gave. With RECORD_FLEET_CLI it asks that one, and
// keeps each answer.

import { writeFileSync } from "node:fs";
import { join } from "node:path";

const ANSWERS = join(import.meta.dir, "../fixtures/fleet-cli");

/** A folder for PATH, with a `fleet` in it. */
export function recordedFleet(folder: string) {
  const command = [process.execPath, import.meta.path, process.env.RECORD_FLEET_CLI ?? ""].map(
    (word) => `'${word}'`,
  );
  writeFileSync(join(folder, "fleet"), `#!/bin/sh\nexec ${command.join(" ")} "$@"\n`, { mode: 0o755 });
  return folder;
}

async function answer(real: string, args: string[]) {
  if (args[0] === "--version") return { code: 0, stdout: "fleet version v0.16.1 (recorded)\n", stderr: "" };
  const input = await Bun.stdin.text();
  const [{ content }, deployment] = input.split("\n---\n").map((text) => JSON.parse(text));
  const files = Buffer.from(Bun.gunzipSync(Buffer.from(content, "base64"))).toString();
  const file = Bun.file(
    join(ANSWERS, `${Bun.SHA256.hash(JSON.stringify([args, files, deployment]), "hex").slice(0, 12)}.json`),
  );
  if (real) {
    const { exitCode, stdout, stderr } = Bun.spawnSync([real, ...args], { stdin: Buffer.from(input) });
    await Bun.write(
      file,
      JSON.stringify({
        code: exitCode,
        stdout: `${stdout}`,
        stderr: `${stderr}`.replace(/time="[^"]*" /g, ""),
      }),
    );
  }
  return Bun.file(file.name).json();
}

if (import.meta.main) {
  const [real, ...args] = process.argv.slice(2);
  const { code, stdout, stderr } = await answer(real, args);
  await Promise.all([Bun.write(Bun.stdout, stdout), Bun.write(Bun.stderr, stderr)]);
  process.exitCode = code;
}
