// `npm run package [-- --help]`: the krew archives, their checksums and the manifest that names them.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { dump } from "js-yaml";
import yargs from "yargs";
import { version } from "../package.json";
import { compile, ROOT } from "./compile.ts";
import { writeArchive } from "./packaging/archive.ts";
import { type Platform, readManifest } from "./packaging/manifest.ts";
import { thirdPartyNotices } from "./packaging/notices.ts";
import { bunTarget, fetchRuntime, isHost } from "./packaging/runtime.ts";

function downloadFolder(address: string): string {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol) || /[?#]/.test(url.href)) {
    throw new Error("--base-url must be the http(s) address of a folder, with no query");
  }
  return url.href.replace(/\/*$/, "/");
}

async function buildArchive(platform: Platform, path: string): Promise<string> {
  const scratch = mkdtempSync(join(tmpdir(), "fleetdoctor-package-"));
  try {
    const binary = join(scratch, platform.bin);
    const runtime = isHost(platform) ? process.execPath : await fetchRuntime(platform, scratch);
    await compile(binary, [`--target=${bunTarget(platform)}`, `--compile-executable-path=${runtime}`]);
    return await writeArchive(path, [
      { name: platform.bin, content: readFileSync(binary), mode: 0o755 },
      { name: "LICENSE", content: readFileSync(join(ROOT, "LICENSE")), mode: 0o644 },
      { name: "THIRD-PARTY-NOTICES", content: Buffer.from(thirdPartyNotices()), mode: 0o644 },
    ]);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

const options = yargs(process.argv.slice(2))
  .scriptName("npm run package --")
  .options({
    "base-url": { type: "string", coerce: downloadFolder, describe: "Where the archives will be published" },
    "host-only": { type: "boolean", describe: "Build for this machine's platform alone" },
    out: { type: "string", requiresArg: true, default: "dist", describe: "Folder to write to" },
  })
  .version(false)
  .strict()
  .parseSync();

const manifest = readManifest();
const platforms = manifest.spec.platforms.filter((platform) => !options.hostOnly || isHost(platform));
if (platforms.length === 0)
  throw new Error(`plugin.yaml has no entry for ${process.platform}/${process.arch}`);

mkdirSync(options.out, { recursive: true });
const checksums: string[] = [];
for (const platform of platforms) {
  const path = join(options.out, platform.uri);
  platform.sha256 = await buildArchive(platform, path);
  checksums.push(`${platform.sha256}  ${platform.uri}\n`);
  platform.uri = (options.baseUrl ?? "") + platform.uri;
  console.error(`Wrote ${path} (${Math.round(Bun.file(path).size / 1e6)} MB)`);
}
manifest.spec = { ...manifest.spec, version: `v${version}`, platforms };
writeFileSync(join(options.out, "checksums.txt"), checksums.join(""));
writeFileSync(join(options.out, "fleetdoctor.yaml"), dump(manifest, { lineWidth: -1 }));
console.error(`Wrote checksums.txt and fleetdoctor.yaml to ${options.out}`);
