import { UserError } from "#support/errors.ts";
import type { User } from "./schema.ts";

export type Headers = Record<string, string | string[]>;

/** Spells text so that node:http, which writes Latin-1, sends its UTF-8 bytes as Go does. */
export function headerValue(text: string, what: string): string {
  if (/\p{Cc}/u.test(text)) throw new UserError(`${what} holds a line break or another control character`);
  return Buffer.from(text).toString("latin1");
}

export function impersonationHeaders(user: User): Headers {
  const extras = Object.entries(user["as-user-extra"] ?? {});
  const details: [string, string[]][] = [
    ["Impersonate-Uid", user["as-uid"] ? [user["as-uid"]] : []],
    ["Impersonate-Group", user["as-groups"] ?? []],
    ...extras.map(([key, values]): [string, string[]] => [`Impersonate-Extra-${headerName(key)}`, values]),
  ];
  const given = details.filter(([, values]) => values.length > 0);
  if (user.as) given.push(["Impersonate-User", [user.as]]);
  else if (given.length > 0)
    throw new UserError("impersonating a UID, group or extra needs a user: add --as");
  return Object.fromEntries(
    given.map(([name, values]) => [name, values.map((value) => headerValue(value, name))]),
  );
}

/** The server undoes percent-encoding. Brackets are legal in a URL, but not in a header's name. */
function headerName(key: string): string {
  return encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
}
