// Seeded templates, right and wrong, for comparing the engine with Go's. Their answers are in the fixtures.
import { BUILTINS } from "#gotemplate/builtins.ts";
import { SPRIG } from "#gotemplate/sprig/index.ts";
import { seededRandom } from "../support/random.ts";

export const DATA = {
  name: "edge-1",
  labels: { env: "prod", replicas: "3", k8s: "v1.31.4-rc.1+k3s1", "a.b/c": "Edge_Store", é: "ü" },
  text: "  zwei\nZeilen é <R&D> 'q' \"d\"\t😀 ",
  port: 8443,
  ratio: 0.25,
  big: 12345678,
  negative: -2.5,
  zero: 0,
  yes: true,
  no: false,
  blank: "",
  nothing: null,
  none: [],
  empty: {},
  zones: ["b", "a", "c", "a"],
  mixed: [80, "x", null, true, [1], { k: "v" }, ""],
  proxy: {
    http: "http://u:p@proxy.example.com:3128/a%20b?q=1#f",
    skip: ["localhost"],
    deep: { a: 1, b: "" },
  },
  other: { http: "", skip: [], deep: { a: 0, b: "x", c: null }, env: { x: 1 }, replicas: null },
};

const words = (text: string) => text.trim().split(/\s+/);
const quoted = (texts: string[]) => texts.map((text) => JSON.stringify(text));

const STRINGS = [
  ...words(String.raw`.name .text .blank .labels.env .labels.replicas .labels.é $.name "\xff\u00e9\101" `),
  "`r\\n`",
  ...quoted([
    ...[
      "",
      " ",
      "a",
      "-",
      ",",
      ".",
      "env",
      "http",
      "deep",
      "two words here",
      "a,b,,c",
      "The quick brown fox jumps",
    ],
    ...words(`HTTPServer_v2 http2xx __a__b_ fooBar-Baz9 Bld4Floor3rd ßİǆ日本x 010 0x1F 1_000 1.0 -7 1.5e3 inf 99999999999999999999
      /a/../b//c.tar.gz/ ../x. / aGVsbG8= aGk aG== NBSWY3DP MFRA==== string float64 map slice []string int`),
  ]),
];
const INTS = words("0 1 2 3 4 5 7 10 -1 -3 0x10 017 1_0 2.0 'a' '\\n' 1e1");
const FLOATS = words(
  ".port .ratio .big .negative .zero 0.5 2.5 1.005 -0.0 1e21 1e-7 0x1p-2 .1 123456.789 9223372036854775807",
);
const MAPS = words(".labels .proxy .other .empty .proxy.deep .other.deep (dict) (.nothing)");
const LISTS = [
  ...words(".zones .mixed .none .proxy.skip (list)"),
  "(until 3)",
  '(splitList "," "c,a,b")',
  "(keys .labels)",
];
const OTHERS = [
  ...words(".yes .no .nothing true false nil .missing .proxy.nope .name.x"),
  '(split "," "a,b")',
  "(semver .labels.k8s)",
];
const VERSIONS = words(
  "0.0.0 0.0.3 0.1.0 0.1.5 1 1.2 v1.2.0 1.2.3 1.2.4 1.3.0 2.0.0 1.2.3-rc.1 1.2.3-rc.10 1.2.3-1 1.2.0-0 1.2.3+b 01.2.3 1.2.3-01 x",
);
const BOUNDS = [...VERSIONS, ...words("* 1.x 1.2.x 0 0.0 0.1 0.x 1.*.3 1.2-0 1.x-0 *-0")];
const PATTERNS = quoted(
  words(
    String.raw`[a-z]+ a* \s+ (?i)^EDGE (\w)(\w) (?P<n>e)(x)? \b ^ $ . [[:alpha:]]{2} ( (?=a) \pL+ x*? e|, \1`,
  ).concat(""),
);
const SPECIAL: Record<string, string[][]> = {
  __proto__: null,
  regexReplaceAll: [PATTERNS, STRINGS, quoted(words("$1 ${2}x $1x $n ${n} $$ $ $0- $01 -"))],
  fromJson: [
    quoted(['{"a":[1,2.5,null],"b":"\\u00e9\\ud800"}', "1e3", '"s"', "null", "{", "[1,]", " true "]),
  ],
  urlParse: [
    [
      ".proxy.http",
      ...quoted(
        words("a/b //h/p mailto:x@y HTTP://[::1]:80/%41 :x a:b/c http://h:x /%zz ///a http://a@b@c * ?q"),
      ),
    ],
  ],
  urlJoin: [
    [
      "(urlParse .proxy.http)",
      '(dict "host" "h" "path" "a b")',
      '(dict "path" "a:b" "fragment" "é")',
      '(dict "scheme" "s")',
      '(dict "host" 1)',
    ],
  ],
  semver: [quoted(VERSIONS)],
  dig: [STRINGS, quoted(["deep", "a"]), STRINGS, MAPS],
};
const TAKES_LIST =
  /^(must)?(append|push|prepend|first|last|rest|initial|reverse|compact|uniq|without|slice|chunk|concat|join|sortAlpha|toStrings|has|index|len)$/i;
const FUNCTIONS = Object.entries({ ...BUILTINS, ...SPRIG }).filter(
  ([name]) =>
    !/^rand|^gen|date|^duration|crypt|Password|Cert|^(ago|now|uuidv4|shuffle|unixEpoch|htpasswd|env|expandenv|getHostByName)$/i.test(
      name,
    ),
);
const FRAGMENTS = words(
  "${ } ${- -} ( ) | := = , . $ $x \" ' ` /* */ end else if range with define break 1 - + e x \\ # 0x 1i nil .a",
).concat(" ", "\n", "");

export function generateTemplates(seed: number, count: number) {
  const random = seededRandom(seed);
  const pick = <T>(choices: T[]) => choices[Math.floor(random() * choices.length)];
  const some = (most: number, make: () => string) =>
    Array.from({ length: Math.floor(random() * (most + 1)) }, make);

  const operand = (type: string, depth: number): string => {
    if (depth > 0 && random() < 0.12) return `(${call(depth - 1)})`;
    const fitting = {
      string: STRINGS,
      int: INTS,
      float64: FLOATS,
      bool: [".yes", ".no", "true"],
      list: LISTS,
    }[type];
    const pool = fitting ?? (type.startsWith("map") ? MAPS : undefined);
    return pick(pool && random() < 0.95 ? pool : pick([STRINGS, INTS, FLOATS, MAPS, LISTS, OTHERS]));
  };

  const call = (depth: number): string => {
    const [name, { parameters, rest }] = pick(FUNCTIONS);
    const special = SPECIAL[name.replace(/^must(.)/, (_, first) => first.toLowerCase())];
    const types = [...parameters, ...(rest ? some(3, () => rest) : [])];
    if (TAKES_LIST.test(name)) types[/has|join|chunk/i.test(name) ? 1 : 0] = "list";
    const args = special?.map(pick) ?? types.map((type) => operand(type, depth));
    if (/regex/i.test(name)) args[0] = pick(PATTERNS);
    if (random() < 0.02) args.pop();
    return args.length > 0 && random() < 0.25
      ? `${args.pop()} | ${name} ${args.join(" ")}`
      : `${name} ${args.join(" ")}`;
  };

  const directive = () =>
    `%${some(2, () => pick([..."+-# 0"])).join("")}${pick(["", "", "", "3", "8", "*"])}${pick(["", "", "", ".0", ".2", ".", ".10", ".*"])}${pick(["", "", "", "", "[1]", "[3]"])}${pick([..."vvvddssqxXffegGtTcobU%z"])}`;
  const term = () =>
    `${pick(["", "=", "!=", ">", "<", ">=", "<=", "~", "~>", "^", "=>"])}${pick(["", "", " "])}${pick(BOUNDS)}`;
  const constraint = () =>
    term() + some(1, () => pick([" ", ", ", " || ", " - ", ","]) + pick([term(), pick(BOUNDS)])).join("");
  const action = (text: string) => `\${${pick([" ", " ", "", "- "])}${text}${pick([" ", " ", "", " -"])}}`;
  const value = () => pick([operand("any", 1), ".", "$x", pick(LISTS), pick(MAPS), pick(INTS)]);
  const body = (depth: number): string => some(3, () => statement(depth)).join("");
  const statement = (depth: number): string => {
    const simple = [
      " a \n",
      action(value()),
      action(`$x ${pick([":=", "="])} ${value()}`),
      action("/* c */"),
      action('template "t" .'),
    ];
    if (depth === 0 || random() < 0.5)
      return random() < 0.06 ? action(pick(["break", "continue"])) : pick(simple);
    const keyword = pick(["if", "with", "range", "range"]);
    const variables = pick([
      "",
      "",
      "$x := ",
      "$x = ",
      keyword === "range" ? pick(["$i, $x := ", "$x, $y := ", "$x, $x = "]) : "",
    ]);
    const otherwise = some(
      1,
      () => action(pick(["else", "else", `else ${keyword} ${value()}`])) + body(depth - 1),
    );
    return action(`${keyword} ${variables}${value()}`) + body(depth - 1) + otherwise.join("") + action("end");
  };
  const program = () =>
    `\${$x := 1}${pick(['${define "t"}<${.}>${end}', '${block "t" .name}[${$}]${end}'])}${statement(2)}${body(2)}\${$x}`;
  const damaged = (text: string) => {
    const at = Math.floor(random() * text.length);
    return (text.slice(0, at) + pick(FRAGMENTS) + text.slice(at + Math.floor(random() * 3))).toWellFormed();
  };
  const described = () => `\${ $v := ${call(2)} }\${ $v } \${ typeOf $v } \${ toJson $v }`;

  const kinds = [
    ...Array(6).fill(described),
    program,
    () => damaged(pick([program, () => action(call(1))])()),
    () =>
      `\${ printf "${directive()}${some(1, directive).join("")}" ${operand("any", 0)} ${some(2, () => operand("any", 0)).join(" ")} }`,
    () => `\${ semverCompare "${constraint()}" "${pick(VERSIONS)}" }`,
    () =>
      pick([
        `\${ ${pick(["merge", "mergeOverwrite"])} ${pick(MAPS)} ${pick(MAPS)} ${pick(MAPS)} | toJson } \${ toJson .proxy }`,
        `\${ (semver "${pick(VERSIONS)}").${pick(words("Major Patch Prerelease Original IncPatch IncMinor.Minor Nope").concat(`Compare (semver "${pick(VERSIONS)}")`))} }`,
        `\${ ${pick(words("snakecase camelcase title swapcase initials").concat("wrap 3", 'wrapWith 2 "|"', "abbrevboth 5 7", "clean", "base", "dir", "b64dec"))} "${some(14, () => pick([..."aabABB12_- ./=é"])).join("")}" }`,
      ]),
  ];
  return Array.from({ length: count }, () => pick(kinds)());
}
