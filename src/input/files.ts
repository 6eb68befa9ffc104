// Turns the arguments of `-f` into named streams of bytes: files, folders, archives and standard input.

import { createReadStream, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "#host.ts";
import { UserError } from "#support/errors.ts";
import { CHUNK_BYTES, type InputFile, isHidden, unpack } from "./archives.ts";

/** Four times `kubectl get -o json` of 25,000 BundleDeployments with their Secrets. */
export const MAX_INPUT_MIB = 2048;

export type FileOptions = { limitMib: number; warn(message: string): void };

/** Each file must be read, or left, before the next is asked for. */
export async function* inputFiles(
  argument: string,
  host: Host,
  { limitMib, warn }: FileOptions,
): AsyncGenerator<InputFile> {
  const onDisk = (path: string, isMember: boolean): AsyncGenerator<InputFile> => {
    const stats = statSync(path);
    if (stats.size > limitMib * 1024 ** 2)
      throw new UserError(`it is larger than ${limitMib} MiB, which is the limit`);
    const open = (): AsyncIterable<Buffer> => createReadStream(path, { highWaterMark: CHUNK_BYTES });
    return unpack({ path, isMember, open, isOnDisk: stats.isFile() }, limitMib);
  };
  if (argument === "-") {
    if (host.stdin.isTerminal) throw new UserError("it is a terminal; pipe a dump into it");
    const open = (): AsyncIterable<Buffer> => host.stdin.open() as AsyncIterable<Buffer>;
    yield* unpack({ path: describeArgument(argument), isMember: false, open }, limitMib);
  } else if (statSync(argument).isDirectory()) {
    for (const path of filesIn(argument, new Set(), warn)) yield* onDisk(path, true);
  } else yield* onDisk(argument, false);
}

export function describeArgument(argument: string): string {
  return argument === "-" ? "standard input" : argument;
}

/** In natural order, so that `dump-10` follows `dump-9`. `seen` ends a loop of links. */
function filesIn(folder: string, seen: Set<string>, warn: FileOptions["warn"]): string[] {
  if (seen.has(realpathSync(folder))) return [];
  seen.add(realpathSync(folder));
  const entries = readdirSync(folder).filter((name) => !isHidden(name));
  return entries.sort(new Intl.Collator("en", { numeric: true }).compare).flatMap((name) => {
    const path = join(folder, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) warn(`skipped ${path}, a link that leads nowhere`);
    if (stats?.isDirectory()) return filesIn(path, seen, warn);
    return stats?.isFile() ? [path] : [];
  });
}
