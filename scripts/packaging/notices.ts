import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import lockfile from "../../package-lock.json";
import { ROOT } from "../compile.ts";

type Locked = { version?: string; license?: string; dev?: boolean; optional?: boolean };

const RUNTIME = `The executable holds the Bun runtime and code from the npm packages below.
Bun links further libraries, among them JavaScriptCore under the LGPL. They are listed in
https://github.com/oven-sh/bun/blob/main/LICENSE.md`;

/** The licences of the production dependencies, which ask to travel with a binary. */
export function thirdPartyNotices(): string {
  const notices = Object.entries<Locked>(lockfile.packages)
    .filter(([folder, { dev, optional }]) => folder !== "" && !dev && !optional)
    .map(([folder, { version, license = "see below" }]) => {
      const title = `${folder.split("node_modules/").at(-1)} ${version} (${license})`;
      return [title, ...licenceTexts(join(ROOT, folder))].join("\n\n");
    });
  return [RUNTIME, ...notices].join(`\n\n${"-".repeat(80)}\n`);
}

function licenceTexts(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => /^(licen[cs]e|notice)/i.test(name))
    .sort()
    .map((name) => readFileSync(join(folder, name), "utf8").trim());
}
