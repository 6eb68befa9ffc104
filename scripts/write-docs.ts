// `npm run docs`: writes the files that are made from the code. `npm version` runs it too.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../src/version.ts";
import { ROOT } from "./compile.ts";
import { errorsPage } from "./docs/errors.ts";
import { findingsPage } from "./docs/findings.ts";
import { flagsPage } from "./docs/flags.ts";

export const GENERATED_PAGES: Record<string, () => string> = {
  "docs/errors.md": errorsPage,
  "docs/findings.md": findingsPage,
  "docs/flags.md": flagsPage,
  "plugin.yaml": () =>
    readFileSync(join(ROOT, "plugin.yaml"), "utf8").replace(/^( {2}version: ).*/m, `$1v${VERSION}`),
};

if (import.meta.main)
  for (const [path, text] of Object.entries(GENERATED_PAGES)) await Bun.write(join(ROOT, path), text());
