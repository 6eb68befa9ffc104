// Sprig 3.3. Every name is here, so that none is wrongly called undefined.
import { cannotTell, fail } from "../errors.ts";
import { type Functions, func, variadic } from "../signature.ts";
import { ANY, deepEqual, isTrue, kindOf, typeOf } from "../values.ts";
import { CASING } from "./casing.ts";
import { parseConstraint } from "./constraint.ts";
import { DICTS } from "./dicts.ts";
import { ENCODINGS } from "./encodings.ts";
import { LISTS } from "./lists.ts";
import { MATH } from "./math.ts";
import { PATHS } from "./paths.ts";
import { REGEX } from "./regex.ts";
import { STRINGS } from "./strings.ts";
import { Version } from "./version.ts";

const LOGIC: Functions = {
  default: variadic([ANY], ANY, (fallback, [given = null]) => (isTrue(given) ? given : fallback)),
  empty: func([ANY], (value) => !isTrue(value)),
  coalesce: variadic([], ANY, (values) => values.find(isTrue) ?? null),
  all: variadic([], ANY, (values) => values.every(isTrue)),
  any: variadic([], ANY, (values) => values.some(isTrue)),
  ternary: func([ANY, ANY, "bool"], (ifTrue, ifFalse, condition) => (condition ? ifTrue : ifFalse)),
  fail: func(["string"], fail),
};

const TYPES: Functions = {
  typeOf: func([ANY], typeOf),
  typeIs: func(["string", ANY], (type, value) => typeOf(value) === type),
  typeIsLike: func(["string", ANY], (type, value) => [type, `*${type}`].includes(typeOf(value))),
  kindOf: func([ANY], kindOf),
  kindIs: func(["string", ANY], (kind, value) => kindOf(value) === kind),
  deepEqual: func([ANY, ANY], deepEqual),
};

const VERSIONS: Functions = {
  semver: func(["string"], (text) => new Version(text)),
  semverCompare: func(["string", "string"], (constraint, text) =>
    parseConstraint(constraint)(new Version(text)),
  ),
};

function unpredictable(why: string, names: string): Functions {
  const definitions = names
    .split(/\s+/)
    .map((name) => [name, variadic([], ANY, () => cannotTell(`it calls ${name}, ${why}`))]);
  return Object.fromEntries(definitions);
}

export const SPRIG: Functions = {
  ...LOGIC,
  ...TYPES,
  ...VERSIONS,
  ...STRINGS,
  ...CASING,
  ...MATH,
  ...LISTS,
  ...DICTS,
  ...ENCODINGS,
  ...REGEX,
  ...PATHS,
  ...unpredictable(
    "which is random",
    "randAlpha randAlphaNum randAscii randBytes randInt randNumeric shuffle uuidv4",
  ),
  ...unpredictable(
    "which works with time",
    `ago date dateInZone date_in_zone dateModify date_modify duration durationRound htmlDate htmlDateInZone
     mustDateModify must_date_modify mustToDate now toDate unixEpoch`,
  ),
  ...unpredictable(
    "which works with keys",
    `bcrypt buildCustomCert decryptAES derivePassword encryptAES genCA genCAWithKey genPrivateKey genSelfSignedCert
     genSelfSignedCertWithKey genSignedCert genSignedCertWithKey htpasswd`,
  ),
  ...unpredictable("which depends on the machine", "env expandenv getHostByName"),
};

/** Those that give another result at each call. */
export const CHANGING_FUNCTIONS: string[] =
  `randAlpha randAlphaNum randAscii randBytes randInt randNumeric shuffle uuidv4
  now ago bcrypt htpasswd encryptAES genCA genCAWithKey genPrivateKey genSelfSignedCert genSelfSignedCertWithKey
  genSignedCert genSignedCertWithKey`.split(/\s+/);
