// Readers for the kinds of field that Kubernetes' messages have. Each gives what the field's JSON would.
import { PbfReader } from "pbf";

export type Fields<T> = Record<number, (into: T, pbf: PbfReader) => void>;

export function decode<T>(bytes: Buffer, fields: Fields<T>, into: T): T {
  return readMessage(new PbfReader(bytes), fields, into, bytes.length);
}

/** Skips the fields that it has no reader for. */
export function readMessage<T>(pbf: PbfReader, fields: Fields<T>, into: T, end: number = endOf(pbf)): T {
  for (let field = pbf.nextField(end); field; field = pbf.nextField(end)) fields[field]?.(into, pbf);
  if (pbf.pos !== end) throw new SyntaxError("a protobuf field overruns its message");
  return into;
}

function endOf(pbf: PbfReader): number {
  const end = pbf.readVarint() + pbf.pos;
  if (end > pbf.length) throw new SyntaxError("a protobuf field overruns its message");
  return end;
}

export function readText(pbf: PbfReader): string {
  const end = endOf(pbf);
  const text = (pbf.buf as Buffer).toString("utf8", pbf.pos, end);
  pbf.pos = end;
  return text;
}

/** Enough for the values of all Bundles, which recur in turn as a list goes by. */
const MAX_REMEMBERED = 1024;
const MAX_REMEMBERED_BYTES: number = 16 * 1024;

/** Reads a field whose bytes recur in thousands of Secrets. Comparing them costs far less than converting. */
export function recurring<T>(convert: (bytes: Buffer) => T): (pbf: PbfReader) => T {
  const known = new Map<number, { bytes: Buffer; value: T }>();
  return (pbf: PbfReader): T => {
    const end = endOf(pbf);
    const bytes = (pbf.buf as Buffer).subarray(pbf.pos, end);
    pbf.pos = end;
    const key = Bun.hash.crc32(bytes);
    const earlier = known.get(key);
    if (earlier?.bytes.equals(bytes)) return earlier.value;
    if (known.size >= MAX_REMEMBERED) known.clear();
    const value = convert(bytes);
    if (bytes.length <= MAX_REMEMBERED_BYTES) known.set(key, { bytes: Buffer.from(bytes), value });
    return value;
  };
}

/** Protobuf writes the empty strings that JSON omits. */
export function text<T>(name: keyof T): Fields<T>[number] {
  return (into: T, pbf: PbfReader): void => {
    const value = readText(pbf);
    if (value) into[name] = value as T[keyof T];
  };
}

const TIME: Fields<{ seconds?: number }> = {
  1: (into, pbf) => {
    into.seconds = pbf.readVarint(true);
  },
};

export function time<T>(name: keyof T): Fields<T>[number] {
  // Fleet writes a rollout's Secrets within the same few seconds.
  const known = new Map<number, string>();
  const format = (seconds: number): string => `${new Date(seconds * 1000).toISOString().slice(0, 19)}Z`;
  return (into: T, pbf: PbfReader): void => {
    const { seconds } = readMessage<{ seconds?: number }>(pbf, TIME, {});
    if (known.size >= MAX_REMEMBERED) known.clear();
    if (seconds !== undefined) into[name] = known.getOrInsertComputed(seconds, format) as T[keyof T];
  };
}

export function flag<T>(name: keyof T): Fields<T>[number] {
  return (into: T, pbf: PbfReader): void => {
    into[name] = pbf.readBoolean() as T[keyof T];
  };
}

/** A map is a repeated message of a key and a value. */
export function mapOf<T>(name: keyof T, read: (pbf: PbfReader) => string): Fields<T>[number] {
  const entry: Fields<{ key: string; value: string }> = {
    1: text("key"),
    2: (into, pbf) => {
      into.value = read(pbf);
    },
  };
  return (into: T, pbf: PbfReader): void => {
    const { key, value } = readMessage(pbf, entry, { key: "", value: "" });
    const map = (into[name] ?? {}) as Record<string, string>;
    // Assigning would lose this key, which a Secret may have.
    if (key === "__proto__") Object.defineProperty(map, key, { value, enumerable: true, writable: true });
    else map[key] = value;
    into[name] = map as T[keyof T];
  };
}

export function listOf<T>(name: keyof T, read: (pbf: PbfReader) => unknown): Fields<T>[number] {
  return (into: T, pbf: PbfReader): void => {
    into[name] = [...((into[name] ?? []) as unknown[]), read(pbf)] as T[keyof T];
  };
}
