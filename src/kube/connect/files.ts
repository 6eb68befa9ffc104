import { readFileSync } from "node:fs";
import { messageOf, UserError } from "#support/errors.ts";

/** Text from a kubeconfig or a flag, quoted so that no control character reaches a terminal. */
export function quoted(text: string): string {
  return `"${text.replace(/\p{Cc}/gu, (control) => encodeURIComponent(control))}"`;
}

export function readSetting(path: string, what: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    // "ENOENT: no such file or directory, open '…'": the cause is the part before the comma.
    const [cause] = messageOf(error).split(",");
    throw new UserError(`cannot read ${what} ${quoted(path)}: ${cause}`);
  }
}

type PemField = "certificate-authority" | "client-certificate" | "client-key";
type PemSettings = Partial<Record<PemField | `${PemField}-data`, string | null>>;

/** The PEM text of a setting that is given either as a file or inline, in base64. */
export function readPem(settings: PemSettings, field: PemField): string | undefined {
  const [path, data] = [settings[field], settings[`${field}-data`]];
  if (path && data) throw new UserError(`the kubeconfig sets both ${field} and ${field}-data; keep one`);
  if (path) return readSetting(path, field).toString();
  return data ? Buffer.from(data, "base64").toString() : undefined;
}
