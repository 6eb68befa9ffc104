/** Lower-case hex SHA-256 of the parts, joined with no separator. Text counts as UTF-8. */
export function sha256(...parts: (string | Uint8Array)[]): string {
  const hasher = new Bun.CryptoHasher("sha256");
  for (const part of parts) hasher.update(part);
  return hasher.digest("hex");
}

export function toBase64(text: string): string {
  return Buffer.from(text).toString("base64");
}

export function fromBase64(base64: string): Buffer {
  return Buffer.from(base64, "base64");
}
