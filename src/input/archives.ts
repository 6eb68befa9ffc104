// Opens gzip, tar and zip, one member at a time and in any nesting. Nothing is unpacked whole.

import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { extract } from "tar-stream";
import { type Entry, fromBufferPromise, openPromise, type ZipFile } from "yauzl";
import { messageOf, UserError } from "#support/errors.ts";
import { machineryLogAt } from "./support-bundle.ts";

export const CHUNK_BYTES: number = 256 * 1024;
const MIB: number = 1024 ** 2;
/** No real dump packs this well, and a bomb is refused long before it reaches the size limit. */
const MAX_PACKING_RATIO = 500;
const ALWAYS_UNPACKED_BYTES: number = 16 * MIB;
/** A zip has its index at the end, so one that is not a file on disk must be held, still packed. */
const MAX_HELD_ZIP_MIB = 128;
const MAX_LAYERS = 6;
/** Up to the end of a tar header's magic. */
const HEAD_BYTES = 262;

/**
 * Logs, and what a support bundle collects on each node, are most of its size. Its own error log is read, and so are
 * the logs of the deployment machinery.
 */
const NEVER_OBJECTS = /(?<!bundleGenerationError)\.log(\.\d+)?(\.gz)?$|(^|\/)nodes\/[^/]+\.zip$/;

export type InputFile = {
  /** For messages. */
  path: string;
  /** Found in a folder or an archive, where not every file is meant for us. */
  isMember: boolean;
  /** Absent for a member that is known by its name to hold no objects. */
  chunks?: AsyncIterable<Buffer>;
};

type Unopened = Omit<InputFile, "chunks"> & {
  open(): AsyncIterable<Buffer> | Promise<AsyncIterable<Buffer>>;
  isOnDisk?: boolean;
};

/** Such as `.git`, `.DS_Store`, and the `._` companions that macOS adds to archives. */
export function isHidden(path: string): boolean {
  return /(^|\/)\.[^/]*$/.test(path);
}

export function unpack(file: Unopened, limitMib: number): AsyncGenerator<InputFile> {
  return new Unpacker(limitMib).unpack(file, 0);
}

/** The limits hold for one file on disk with all that is inside it. */
class Unpacker {
  private packed = 0;
  /** By layer, since an archive and its members are the same bytes. */
  private readonly unpacked: number[] = [];

  constructor(private readonly limitMib: number) {}

  async *unpack(file: Unopened, layer: number): AsyncGenerator<InputFile> {
    const { path, isMember } = file;
    if (isMember && NEVER_OBJECTS.test(path) && !machineryLogAt(path)) return yield { path, isMember };
    if (layer > MAX_LAYERS)
      throw new UserError(`it is packed more than ${MAX_LAYERS} times, which is the limit`);
    const source = this.counted(await file.open(), layer);
    const { head, chunks } = await peek(source, HEAD_BYTES);
    try {
      if (head.toString("hex", 0, 2) === "1f8b")
        yield* this.unpack({ path, isMember, open: () => gunzip(chunks) }, layer + 1);
      else if (head.toString("latin1", 257, 262) === "ustar") yield* this.untar(path, chunks, layer);
      else if (head.toString("hex", 0, 4) === "504b0304") yield* this.unzip(file, chunks, layer);
      else yield { path, isMember, chunks: isMember ? chunks : requireUnpacked(head, chunks) };
    } finally {
      await source.return(undefined);
    }
  }

  private async *untar(
    path: string,
    chunks: AsyncIterable<Buffer>,
    layer: number,
  ): AsyncGenerator<InputFile> {
    const entries = extract();
    pipeline(Readable.from(chunks, { objectMode: false }), entries, () => {});
    for await (const entry of damageAs("archive", entries)) {
      // The archive goes on only once the entry has ended, so a reader that leaves early must not destroy it.
      const contents = (entry as AsyncIterable<Buffer>)[Symbol.asyncIterator]();
      const open = (): AsyncIterable<Buffer> =>
        damageAs("archive", { [Symbol.asyncIterator]: () => ({ next: () => contents.next() }) });
      const { type, name } = entry.header;
      if (type === "file" && !isHidden(name))
        yield* this.unpack({ path: `${path}/${name}`, isMember: true, open }, layer + 1);
      for await (const _ of open());
    }
  }

  private async *unzip(
    { path, isOnDisk }: Unopened,
    chunks: AsyncIterable<Buffer>,
    layer: number,
  ): AsyncGenerator<InputFile> {
    const opening = isOnDisk
      ? openPromise(path, { autoClose: false })
      : fromBufferPromise(await hold(chunks));
    const zip = await opening.catch((error) => {
      throw damaged("zip", error);
    });
    if (isOnDisk) this.packed = zip.fileSize;
    try {
      for await (const entry of damageAs("zip", zip.eachEntry())) {
        const { fileName: name } = entry;
        if (name.endsWith("/") || isHidden(name)) continue;
        if (entry.isEncrypted()) throw new UserError("the zip has a password; unpack it first");
        const open = (): Promise<AsyncIterable<Buffer>> => openEntry(zip, entry);
        yield* this.unpack({ path: `${path}/${name}`, isMember: true, open }, layer + 1);
      }
    } finally {
      zip.close();
    }
  }

  private async *counted(chunks: AsyncIterable<Buffer>, layer: number): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      const size = (this.unpacked[layer] ?? 0) + chunk.length;
      this.unpacked[layer] = size;
      if (layer === 0) this.packed = size;
      if (size > this.limitMib * MIB)
        throw new UserError(`it holds more than ${this.limitMib} MiB, which is the limit`);
      if (size > Math.max(ALWAYS_UNPACKED_BYTES, this.packed * MAX_PACKING_RATIO))
        throw new UserError(
          `it unpacks to more than ${MAX_PACKING_RATIO} times its size, which is the limit`,
        );
      yield chunk;
    }
  }
}

/** At least the first `bytes`, unless the stream is shorter, and the stream with them put back. */
export async function peek(
  source: AsyncIterable<Buffer>,
  bytes: number,
): Promise<{ head: Buffer; chunks: AsyncIterable<Buffer> }> {
  const iterator = source[Symbol.asyncIterator]();
  const read: Buffer[] = [];
  for (let size = 0; size < bytes; ) {
    const { done, value } = await iterator.next();
    if (done) break;
    read.push(value);
    size += value.length;
  }
  const head = Buffer.concat(read);
  async function* whole(): AsyncGenerator<Buffer> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return { head, chunks: whole() };
}

/** By their numbers in the zip format. Only Deflate, which is 8, and no compression, which is 0, are read. */
const ZIP_METHODS: Record<number, string> = {
  9: "Deflate64",
  12: "bzip2",
  14: "LZMA",
  93: "Zstandard",
  95: "xz",
  98: "PPMd",
};
const OTHER_MAGIC: Record<string, string> = {
  "425a68": "bzip2",
  fd377a585a00: "xz",
  "28b52ffd": "Zstandard",
  "377abcaf271c": "7-Zip",
};

async function openEntry(zip: ZipFile, entry: Entry): Promise<AsyncIterable<Buffer>> {
  const method = entry.compressionMethod;
  if (method !== 0 && method !== 8)
    throw new UserError(
      `the zip is compressed with ${ZIP_METHODS[method] ?? `method ${method}`}; unpack it first`,
    );
  const stream = await zip.openReadStreamPromise(entry).catch((error) => {
    throw damaged("zip", error);
  });
  return damageAs("zip", stream);
}

function requireUnpacked(head: Buffer, chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const [, name] =
    Object.entries(OTHER_MAGIC).find(([magic]) => head.toString("hex", 0, 6).startsWith(magic)) ?? [];
  if (name) throw new UserError(`it is compressed with ${name}; unpack it first`);
  return chunks;
}

function gunzip(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  // An error reaches whoever reads the result, so the callback has nothing to do.
  return damageAs(
    "gzip data",
    pipeline(
      Readable.from(chunks, { objectMode: false }),
      createGunzip({ chunkSize: CHUNK_BYTES }),
      () => {},
    ),
  );
}

async function hold(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  const held: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > MAX_HELD_ZIP_MIB * MIB)
      throw new UserError(
        `a zip above ${MAX_HELD_ZIP_MIB} MiB is read only as a file of its own; save it first`,
      );
    held.push(chunk);
  }
  return Buffer.concat(held);
}

async function* damageAs<T>(what: string, stream: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* stream;
  } catch (error) {
    throw damaged(what, error);
  }
}

function damaged(what: string, error: unknown): UserError {
  return error instanceof UserError
    ? error
    : new UserError(`the ${what} is cut off or damaged (${messageOf(error)})`);
}
