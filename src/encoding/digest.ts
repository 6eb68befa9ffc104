/** Text counts as UTF-8; `{ base64 }` stands for the bytes that it decodes to. */
export type Hashed = string | { base64: string };

/** Reused, since a buffer for each of 100,000 values would double the peak memory. */
let scratch: Buffer = Buffer.allocUnsafe(64 * 1024);

/** Lower-case hex SHA-256 of the parts, joined with no separator. */
export function sha256(...parts: Hashed[]): string {
  let mostBytes = 0;
  for (const part of parts) mostBytes += typeof part === "string" ? 3 * part.length : part.base64.length;
  if (mostBytes > scratch.length) scratch = Buffer.allocUnsafe(mostBytes);
  let length = 0;
  for (const part of parts) {
    length +=
      typeof part === "string" ? scratch.write(part, length) : scratch.write(part.base64, length, "base64");
  }
  return Bun.CryptoHasher.hash("sha256", scratch.subarray(0, length), "hex");
}

export function toBase64(text: string): string {
  return Buffer.from(text).toString("base64");
}

export function fromBase64(base64: string): Buffer {
  return Buffer.from(base64, "base64");
}
