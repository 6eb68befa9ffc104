import { fromBase32, toBase32 } from "@exodus/bytes/base32.js";
import { buf as adler32 } from "adler-32";
import { cannotTell } from "../errors.ts";
import { marshal, unmarshal } from "../go/json.ts";
import { type Bytes, toBuffer } from "../go/strings.ts";
import { type Functions, func, type GoFunction } from "../signature.ts";
import { ANY } from "../values.ts";
import { orElse, withMustForms } from "./must.ts";

const toJson: GoFunction = func([ANY], (value) => marshal(value, { escapesHtml: true, indent: "" }));
const toPrettyJson: GoFunction = func([ANY], (value) => marshal(value, { escapesHtml: true, indent: "  " }));
const fromJson: GoFunction = func(["string"], unmarshal);

export const ENCODINGS: Functions = {
  toJson: orElse("", toJson),
  mustToJson: toJson,
  toPrettyJson: orElse("", toPrettyJson),
  mustToPrettyJson: toPrettyJson,
  fromJson: orElse(null, fromJson),
  mustFromJson: fromJson,
  ...withMustForms({ toRawJson: func([ANY], (value) => marshal(value, { escapesHtml: false, indent: "" })) }),
  b64enc: func(["string"], (text) => toBuffer(text).toString("base64")),
  b64dec: func(["string"], decodeBase64),
  b32enc: func(["string"], (text) => toBase32(toBuffer(text), { padding: true })),
  b32dec: func(["string"], decodeBase32),
  sha1sum: digest("sha1"),
  sha256sum: digest("sha256"),
  sha512sum: digest("sha512"),
  adler32sum: func(["string"], (text) => String(adler32(toBuffer(text)) >>> 0)),
};

function digest(algorithm: Bun.SupportedCryptoAlgorithms): GoFunction {
  return func(["string"], (text) => Bun.CryptoHasher.hash(algorithm, toBuffer(text), "hex"));
}

/** For text that does not decode, Sprig's result is Go's error message, with the offset of the fault. */
function decodeBase64(text: Bytes): Bytes {
  const data = text.replace(/[\r\n]/g, "");
  const digits = data.search(/[^A-Za-z\d+/]|$/);
  const padding = ["", undefined, "==", "="][digits % 4];
  if (data.slice(digits) === padding) return Buffer.from(data, "base64").toString("latin1");
  if (data !== text || data[digits] === "=") cannotTell("it decodes text that is not base64");
  return `illegal base64 data at input byte ${digits < data.length ? digits : digits - (digits % 4)}`;
}

function decodeBase32(text: Bytes): Bytes {
  const data = text.replace(/[\r\n]/g, "");
  const digits = data.search(/[^A-Z2-7]|$/);
  if (digits < data.length && data[digits] !== "=") return `illegal base32 data at input byte ${digits}`;
  try {
    return Buffer.from(fromBase32(data, { padding: true })).toString("latin1");
  } catch {
    return cannotTell("it decodes text that is not base32");
  }
}
