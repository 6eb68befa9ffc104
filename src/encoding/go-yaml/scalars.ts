// What a scalar without quotes means to go-yaml v2, once sigs.k8s.io/yaml has passed it through JSON.

const WORDS: Map<string, boolean | number | null> = new Map(
  (
    [
      [true, "y Y yes Yes YES true True TRUE on On ON"],
      [false, "n N no No NO false False FALSE off Off OFF"],
      [null, " ~ null Null NULL"],
      [Number.NaN, ".nan .NaN .NAN"],
      [Infinity, ".inf .Inf .INF +.inf +.Inf +.INF"],
      [-Infinity, "-.inf -.Inf -.INF"],
    ] as const
  ).flatMap(([value, words]) => words.split(" ").map((word) => [word, value] as const)),
);

const INTEGER = /^([-+]?)(0b[01]+|0o?[0-7]+|0x[\da-f]+|[1-9]\d*|0)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/** Undefined for a string. */
export function resolvePlain(text: string): boolean | number | null | undefined {
  if (WORDS.has(text)) return WORDS.get(text);
  if (!/^[-+.\d]/.test(text) || /^\.(.*\D)?_|^\..*_(\D|$)/.test(text)) return undefined;
  const digits = text.replaceAll("_", "");
  return (
    integerIn(digits) ?? (FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : undefined)
  );
}

function integerIn(text: string): number | undefined {
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const magnitude = Number(digits.replace(/^0(?=\d)/, "0o"));
  if (magnitude > (sign ? 2 ** 63 : 2 ** 64)) return undefined;
  return sign === "-" ? 0 - magnitude : magnitude;
}
