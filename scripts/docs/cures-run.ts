import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../compile.ts";

let declared: string[] | undefined;

/** The cures that the tests beside the real controllers declare. Skipped tests are listed too, so none has to run. */
export function declaredCures(): string[] {
  declared ??= [...titlesOfRealTests().matchAll(/\[runs ([^\]]+)\]/g)].flatMap(([, names = ""]) =>
    names.split(" "),
  );
  return declared;
}

function titlesOfRealTests(): string {
  const folder = mkdtempSync(join(tmpdir(), "fleetdoctor-cures-"));
  const report = join(folder, "junit.xml");
  try {
    const files = [...new Bun.Glob("tests/*/real-*.test.ts").scanSync(ROOT)].map((path) => `./${path}`);
    const { success, stderr } = Bun.spawnSync(
      [process.execPath, "test", "--reporter=junit", `--reporter-outfile=${report}`, ...files],
      { cwd: ROOT, env: { PATH: process.env.PATH, WITHOUT_SERVERS: "true" } },
    );
    if (!success) throw new Error(`cannot list the tests: ${stderr}`);
    return readFileSync(report, "utf8");
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** `name` is a code, or a code and its cause as `code/cause`. */
export function isCureRun(name: string): boolean {
  return declaredCures().some(
    (one) => one === name || one.startsWith(`${name}:`) || one.startsWith(`${name}/`),
  );
}

export function isErrorCureRun(code: string, error: string): boolean {
  return declaredCures().some((one) => one.startsWith(`${code}/`) && one.endsWith(`:${error}`));
}
