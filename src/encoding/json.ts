/** An integer above 2^53, kept as its digits. `JSON.stringify` writes it back unchanged. */
export type ExactInteger = { readonly rawJSON: string };

// Part of ES2026, and of Bun, but not yet of TypeScript's library.
const rawJson = JSON as unknown as {
  rawJSON(text: string): ExactInteger;
  isRawJSON(value: unknown): value is ExactInteger;
};

export const exactInteger: (digits: string) => ExactInteger = rawJson.rawJSON;
export const isExactInteger: (value: unknown) => value is ExactInteger = rawJson.isRawJSON;

/** Several times slower than `JSON.parse`, so only for text that is known to hold a long number. */
export function parseExactJson(text: string): unknown {
  return JSON.parse(text, (_key: string, value: unknown, context?: { source?: string }): unknown => {
    const source = context?.source ?? "";
    return !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? exactInteger(source) : value;
  });
}

export type JsonMap = Record<string, unknown>;

export function isMap(value: unknown): value is JsonMap {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isExactInteger(value);
}

export function nestsDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => nestsDeeperThan(levels - 1, child));
}
