import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { pack } from "tar-stream";

export type Entry = { name: string; content: Buffer; mode: number };

/** Writes a .tar.gz that names no owner and no time, and returns its SHA-256. */
export async function writeArchive(path: string, entries: Entry[]): Promise<string> {
  const tar = pack();
  for (const { name, content, mode } of entries) tar.entry({ name, mode, mtime: new Date(0) }, content);
  tar.finalize();
  await pipeline(tar, createGzip(), createWriteStream(path));
  return Bun.CryptoHasher.hash("sha256", await Bun.file(path).bytes(), "hex");
}
