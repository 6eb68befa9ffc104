// Turns the arguments of `-f` into named pieces of bytes: files, folders, archives and standard input.
import { createReadStream, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract } from "tar-stream";
import type { Host } from "#host.ts";
import { messageOf, UserError } from "#support/errors.ts";

/** Four times `kubectl get -o json` of 25,000 BundleDeployments with their Secrets; also the unpacked limit. */
export const MAX_INPUT_BYTES: number = 2 * 1024 ** 3;
/** No real dump packs this well, and a bomb is refused long before it reaches the size limit. */
const MAX_PACKING_RATIO = 500;
const ALWAYS_UNPACKED_BYTES: number = 16 * 1024 ** 2;

export type InputFile = {
  /** For messages. */
  path: string;
  /** Found in a folder or an archive, where not every file is meant for us. */
  isMember: boolean;
  bytes: Buffer;
};

export async function* inputFiles(argument: string, host: Host): AsyncGenerator<InputFile> {
  try {
    if (argument === "-") {
      if (host.stdin.isTerminal) throw new UserError("it is a terminal; pipe a dump into it");
      yield* await unpack({
        path: "standard input",
        isMember: false,
        bytes: await gather(host.stdin.open()),
      });
    } else if (statSync(argument).isDirectory()) {
      for (const path of filesIn(argument))
        yield* await unpack({ path, isMember: true, bytes: await readFile(path) });
    } else {
      yield* await unpack({ path: argument, isMember: false, bytes: await readFile(argument) });
    }
  } catch (error) {
    throw new UserError(`cannot read ${argument === "-" ? "standard input" : argument}: ${messageOf(error)}`);
  }
}

export function readFile(path: string): Promise<Buffer> {
  if (statSync(path).size > MAX_INPUT_BYTES) throw tooLarge();
  return gather(createReadStream(path, { highWaterMark: 1024 ** 2 }));
}

/** In natural order, so that `dump-10` follows `dump-9`. */
function filesIn(folder: string): string[] {
  const entries = readdirSync(folder).filter((name) => !isHidden(name));
  return entries.sort(new Intl.Collator("en", { numeric: true }).compare).flatMap((name) => {
    const path = join(folder, name);
    return statSync(path).isDirectory() ? filesIn(path) : [path];
  });
}

/** Such as `.git`, `.DS_Store`, and the `._` companions that macOS adds to archives. */
function isHidden(path: string): boolean {
  return basename(path).startsWith(".");
}

async function unpack(file: InputFile): Promise<InputFile[]> {
  const isGzip = file.bytes[0] === 0x1f && file.bytes[1] === 0x8b;
  const bytes = isGzip ? await gunzip(file.bytes) : file.bytes;
  return bytes.toString("latin1", 257, 262) === "ustar" ? untar(file.path, bytes) : [{ ...file, bytes }];
}

async function gunzip(packed: Buffer): Promise<Buffer> {
  const limit = Math.min(MAX_INPUT_BYTES, Math.max(ALWAYS_UNPACKED_BYTES, packed.length * MAX_PACKING_RATIO));
  const refusal = new UserError(
    `it unpacks to more than 2 GiB or ${MAX_PACKING_RATIO} times its size, which is the limit`,
  );
  return gather(createGunzip({ chunkSize: 1024 ** 2 }).end(packed), limit, refusal).catch((error) => {
    throw error === refusal
      ? error
      : new UserError(`the gzip data is cut off or damaged (${messageOf(error)})`);
  });
}

async function untar(path: string, archive: Buffer): Promise<InputFile[]> {
  const members: InputFile[] = [];
  const entries = extract().on("entry", (header, contents, next) => {
    gather(contents).then((bytes) => {
      const isWanted = header.type === "file" && !isHidden(header.name);
      if (isWanted) members.push({ path: `${path}/${header.name}`, isMember: true, bytes });
      next();
    }, next);
  });
  await pipeline(Readable.from([archive]), entries).catch((error) => {
    throw new UserError(`the archive is cut off or damaged (${messageOf(error)})`);
  });
  return members;
}

async function gather(
  stream: AsyncIterable<unknown>,
  limit: number = MAX_INPUT_BYTES,
  refusal?: Error,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > limit) throw refusal ?? tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function tooLarge(): UserError {
  return new UserError("it is larger than 2 GiB, which is the limit");
}
