// Versions as Masterminds/semver reads them. npm's semver is stricter about versions, and has other ranges.
import { cannotTell, fail } from "../errors.ts";
import type { Bytes } from "../go/strings.ts";
import { type Functions, func, type GoFunction } from "../signature.ts";
import { Int, int, Struct } from "../values.ts";

const IDENTIFIERS = String.raw`[\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*`;
/** The prerelease and the metadata, each in a group. */
export const SUFFIXES: string = String.raw`(?:-(${IDENTIFIERS}))?(?:\+(${IDENTIFIERS}))?`;
const VERSION = new RegExp(String.raw`^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?${SUFFIXES}$`);
const MAX_LENGTH = 256;

const POINTER = "*semver.Version";

export class Version extends Struct {
  readonly numbers: [bigint, bigint, bigint];
  readonly prerelease: string;
  private readonly metadata: string;

  constructor(
    private readonly original: Bytes,
    readonly type: string = POINTER,
  ) {
    super();
    const match = original.length <= MAX_LENGTH && VERSION.exec(original);
    const [, major = "0", minor = "0", patch = "0", prerelease = "", metadata = ""] =
      match || fail("invalid semantic version");
    this.numbers = [BigInt(major), BigInt(minor), BigInt(patch)];
    this.prerelease = prerelease;
    this.metadata = metadata;
    if (this.numbers.some((number) => number >= 2n ** 64n)) fail("version segment is out of range");
    if (/(^|\.)0\d+(\.|$)/.test(prerelease)) fail("version segment starts with 0");
  }

  override toString(): Bytes {
    return format(this.numbers, this.prerelease, this.metadata);
  }

  compare(other: Version): number {
    const differing = this.numbers
      .map((number, index) => order(number, other.numbers[index] ?? 0n))
      .find(Boolean);
    if (differing || this.prerelease === other.prerelease) return differing ?? 0;
    if (!this.prerelease || !other.prerelease) return this.prerelease ? -1 : 1;
    return comparePrereleases(this.prerelease.split("."), other.prerelease.split("."));
  }

  methods(): Functions {
    const { numbers, prerelease, metadata, original } = this;
    const [major, minor, patch] = numbers;
    const next = (text: Bytes): Version =>
      new Version((original.startsWith("v") ? "v" : "") + text, "semver.Version");
    const ofValues = {
      Major: func([], () => new Int(major, "uint64")),
      Minor: func([], () => new Int(minor, "uint64")),
      Patch: func([], () => new Int(patch, "uint64")),
      Prerelease: func([], () => prerelease),
      Metadata: func([], () => metadata),
      String: func([], () => this.toString()),
      Value: func([], () => this.toString()),
      IncMajor: func([], () => next(format([major + 1n, 0n, 0n]))),
      IncMinor: func([], () => next(format([major, minor + 1n, 0n]))),
      IncPatch: func([], () => next(format([major, minor, prerelease ? patch : patch + 1n]))),
      SetPrerelease: func(["string"], (text) => next(format(numbers, identifiers(text), metadata))),
      SetMetadata: func(["string"], (text) => next(format(numbers, prerelease, identifiers(text)))),
      MarshalJSON: func([], () => cannotTell("it marshals a version")),
      MarshalText: func([], () => cannotTell("it marshals a version")),
    };
    return this.type === POINTER ? { ...ofValues, ...this.pointerMethods() } : ofValues;
  }

  private pointerMethods(): Functions {
    const comparing = (holds: (order: number) => boolean): GoFunction =>
      func([POINTER], (other) => holds(this.compare(other as Version)));
    return {
      Original: func([], () => this.original),
      Compare: func([POINTER], (other) => int(this.compare(other as Version))),
      Equal: comparing((order) => order === 0),
      LessThan: comparing((order) => order < 0),
      LessThanEqual: comparing((order) => order <= 0),
      GreaterThan: comparing((order) => order > 0),
      GreaterThanEqual: comparing((order) => order >= 0),
    };
  }
}

function format(numbers: bigint[], prerelease: string = "", metadata: string = ""): Bytes {
  return numbers.join(".") + (prerelease && `-${prerelease}`) + (metadata && `+${metadata}`);
}

function identifiers(text: Bytes): Bytes {
  return text.includes("+") ? fail("invalid characters in version") : text;
}

function order<T extends bigint | string>(a: T, b: T): number {
  return Number(a > b) - Number(a < b);
}

function comparePrereleases(ours: string[], theirs: string[]): number {
  const index = ours.findIndex((part, at) => part !== theirs[at]);
  const [a, b] = [ours[index], theirs[index]];
  if (a === undefined || b === undefined) return a === undefined ? -1 : 1;
  const [isNumberA, isNumberB] = [a, b].map((part) => /^\d+$/.test(part) && BigInt(part) < 2n ** 64n);
  if (isNumberA !== isNumberB) return isNumberA ? -1 : 1;
  return isNumberA ? order(BigInt(a), BigInt(b)) : order(a, b);
}
