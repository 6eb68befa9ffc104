// `fmt.Sprintf`. It never fails: a mistake is written into the result, as in `%!d(float64=8443)`.
import { cannotTell } from "../errors.ts";
import { spend } from "../limits.ts";
import { Int, typeOf, type Value } from "../values.ts";
import { type Directive, format, print } from "./fmt.ts";
import type { Bytes } from "./strings.ts";

const DIRECTIVE =
  /%(?<flags>[-+# 0]*)(?<width>\*|\d+)?(?:\.(?!$)(?<precision>\*|\d*))?(?:\[(?<index>\d+)\](?![\d*.]))?(?<verb>[\xc2-\xf4][\x80-\xbf]*|.|$)/gs;
const MAX_WIDTH = 1e6;

type Parts = { flags: string; width?: string; precision?: string; index?: string; verb: string };

export function sprintf(template: Bytes, args: Value[]): Bytes {
  const printer = new Printer(args);
  const text = template.replace(DIRECTIVE, (...match: unknown[]) => printer.print(match.at(-1) as Parts));
  return text + printer.unused();
}

class Printer {
  private next = 0;
  private isReordered = false;

  constructor(private readonly args: Value[]) {}

  print(parts: Parts): Bytes {
    spend(1);
    const { verb, index, width, precision } = parts;
    const isTooWide = Number(width) > MAX_WIDTH || Number(precision) > MAX_WIDTH;
    if (verb === "[" || isTooWide) cannotTell("it uses a rare form of printf");
    const { complaints, ...directive } = this.sizesOf(parts);
    this.isReordered ||= index !== undefined;
    const isBadIndex = index !== undefined && this.args[Number(index) - 1] === undefined;
    if (index !== undefined && !isBadIndex) this.next = Number(index) - 1;
    if (verb === "") return `${complaints}%!(NOVERB)`;
    if (verb === "%") return `${complaints}%`;
    if (isBadIndex) return `${complaints}%!${verb}(BADINDEX)`;
    const value = this.take();
    return complaints + (value === undefined ? `%!${verb}(MISSING)` : format(value, directive));
  }

  unused(): Bytes {
    const rest = this.isReordered ? [] : this.args.slice(this.next);
    const described = rest.map((value) => (value === null ? "<nil>" : `${typeOf(value)}=${print(value)}`));
    return rest.length === 0 ? "" : `%!(EXTRA ${described.join(", ")})`;
  }

  private sizesOf({ verb, flags, ...given }: Parts): Directive & { complaints: string } {
    const width = this.size(given.width);
    const asked = this.size(given.precision);
    const precision = asked !== undefined && asked >= 0 ? asked : undefined;
    const isBad = (text: string | undefined, size: number | undefined): boolean =>
      text === "*" && size === undefined;
    return {
      verb,
      flags: width !== undefined && width < 0 ? `${flags}-` : flags,
      width: width && Math.abs(width),
      precision,
      complaints:
        (isBad(given.width, width) ? "%!(BADWIDTH)" : "") +
        (isBad(given.precision, precision) ? "%!(BADPREC)" : ""),
    };
  }

  private size(text: string | undefined): number | undefined {
    if (text !== "*") return text === undefined ? undefined : Number(text);
    const value = this.take();
    return value instanceof Int && Math.abs(Number(value.value)) <= MAX_WIDTH
      ? Number(value.value)
      : undefined;
  }

  private take(): Value | undefined {
    return this.next < this.args.length ? this.args[this.next++] : undefined;
  }
}
