// A list of Secrets in protobuf. The server encodes it several times as fast as JSON.
import { PbfReader } from "pbf";
import type { Secret } from "../objects.ts";
import { decodeListMetadata, decodeSecret, type ListMetadata, MAGIC, RAW_FIELD } from "./messages.ts";

/** A proxy may answer in JSON all the same. */
export const ACCEPT_PROTOBUF = "application/vnd.kubernetes.protobuf, application/json";

const LIST_METADATA = 1;
const LIST_ITEM = 2;
const LENGTH_DELIMITED = 2;
/** Far above what etcd stores for one object. */
const MAX_FIELD_BYTES: number = 64 * 1024 ** 2;

/** Decodes each Secret as soon as it is whole. Throws `SyntaxError`, as `JsonSplitter` does. */
export class SecretListSplitter {
  private pending: Buffer[] = [];
  private pendingBytes = 0;
  private neededBytes: number = MAGIC.length;
  private hasBegun = false;
  /** What is left of the list. Undefined before it. */
  private listBytes: number | undefined;
  private metadata: ListMetadata = {};

  constructor(private readonly onItem: (secret: Secret) => void) {}

  push(chunk: Buffer): void {
    // Only the field that two chunks share is copied.
    const lacking = this.pendingBytes > 0 ? this.neededBytes - this.pendingBytes : 0;
    if (lacking > 0) this.add(chunk.subarray(0, lacking));
    this.add(chunk.subarray(Math.max(0, lacking)));
  }

  /** Unlike JSON, protobuf that is cut between two items still parses. Only the list's length shows it. */
  end(): { metadata: ListMetadata } {
    if (this.listBytes !== 0 || this.pendingBytes > 0) throw new SyntaxError("the protobuf is cut short");
    return { metadata: this.metadata };
  }

  private add(piece: Buffer): void {
    this.pending.push(piece);
    this.pendingBytes += piece.length;
    if (this.pendingBytes < this.neededBytes) return;
    const bytes = this.pendingBytes === piece.length ? piece : Buffer.concat(this.pending);
    const pbf = new PbfReader(bytes);
    if (!this.hasBegun && !MAGIC.equals(bytes.subarray(0, MAGIC.length)))
      throw new SyntaxError("it is not protobuf");
    let at = this.hasBegun ? 0 : MAGIC.length;
    this.hasBegun = true;
    for (let end = this.readField(pbf, at); end !== undefined; end = this.readField(pbf, at)) at = end;
    this.pending = [bytes.subarray(at)];
    this.pendingBytes = bytes.length - at;
  }

  /** Returns where the next field starts, or undefined if this one has not all arrived. */
  private readField(pbf: PbfReader, at: number): number | undefined {
    const bytes = pbf.buf as Buffer;
    this.neededBytes = 0;
    // Every field here has a tag of one byte, and a length whose last byte has no high bit.
    if (!bytes.subarray(at + 1, at + 11).some((byte) => byte < 0x80)) {
      if (bytes.length - at > 11) throw new SyntaxError("a protobuf length has no end");
      return undefined;
    }
    pbf.pos = at;
    const [tag, length] = [pbf.readVarint(), pbf.readVarint()];
    const [field, end] = [tag >> 3, pbf.pos + length];
    if (this.listBytes === undefined && field === RAW_FIELD) {
      this.listBytes = length;
      return pbf.pos;
    }
    if ((tag & 7) !== LENGTH_DELIMITED || length > MAX_FIELD_BYTES)
      throw new SyntaxError("it is no Kubernetes list");
    this.neededBytes = end - at;
    if (end > bytes.length) return undefined;
    if (this.listBytes) this.take(field, bytes.subarray(pbf.pos, end), end - at);
    return end;
  }

  private take(field: number, contents: Buffer, size: number): void {
    this.listBytes = (this.listBytes ?? 0) - size;
    if (field === LIST_METADATA) this.metadata = decodeListMetadata(contents);
    else if (field === LIST_ITEM) this.onItem(decodeSecret(contents));
  }
}
