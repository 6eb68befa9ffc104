import { readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { ROOT } from "../compile.ts";

/** `os` and `arch` are in Go's names. */
export type Platform = {
  selector: { matchLabels: { os: string; arch: string } };
  uri: string;
  sha256: string;
  bin: string;
};

export type Manifest = { spec: { version: string; platforms: Platform[] } };

export function readManifest(): Manifest {
  return load(readFileSync(join(ROOT, "plugin.yaml"), "utf8")) as Manifest;
}
