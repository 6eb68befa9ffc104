import type { V1LabelSelector, V1LabelSelectorRequirement } from "@kubernetes/client-node";
import { UserError } from "#support/errors.ts";

export type LabelSelector = V1LabelSelector;
type Labels = Readonly<Record<string, string>>;

/** As in Kubernetes: every requirement must hold, so an empty selector matches everything. */
export function matchesSelector(
  { matchLabels, matchExpressions }: LabelSelector,
  labels: Labels = {},
): boolean {
  for (const key in matchLabels) if (labels[key] !== matchLabels[key]) return false;
  return matchExpressions?.every((requirement) => meets(requirement, labels)) ?? true;
}

function meets({ key, operator, values = [] }: V1LabelSelectorRequirement, labels: Labels): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case ">":
      return Number.parseInt(value ?? "", 10) > Number(values[0]);
    case "<":
      return Number.parseInt(value ?? "", 10) < Number(values[0]);
    default:
      return false;
  }
}

const KEY = String.raw`\w[\w./-]*`;
const PRESENCE = new RegExp(String.raw`^(!?)\s*(${KEY})$`);
const COMPARISON = new RegExp(String.raw`^(${KEY})\s*(==?|!=|[<>](?=\s*\d+$))\s*([\w.-]*)$`);
const MEMBERSHIP = new RegExp(String.raw`^(${KEY})\s+(in|notin)\s*\(([\w\s.,-]*)\)$`);
const OPERATORS: Record<string, string> = { "=": "In", "==": "In", in: "In", "!=": "NotIn", notin: "NotIn" };

/** Parses the syntax of `kubectl -l`. */
export function parseSelector(text: string): LabelSelector {
  // Commas inside parentheses separate values, not requirements.
  const terms = text.trim() === "" ? [] : text.split(/,(?![^(]*\))/);
  return { matchExpressions: terms.map((term) => parseRequirement(term.trim())) };
}

function parseRequirement(term: string): V1LabelSelectorRequirement {
  const [, negated, bareKey] = PRESENCE.exec(term) ?? [];
  if (bareKey) return { key: bareKey, operator: negated ? "DoesNotExist" : "Exists" };
  const [, key, operator = "", values = ""] = COMPARISON.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  if (!key) {
    throw new UserError(
      `"${term}" is not a label selector; write it like app=web, !canary or "tier in (a,b)"`,
    );
  }
  return { key, operator: OPERATORS[operator] ?? operator, values: values.split(",").map((v) => v.trim()) };
}

/** In the syntax of `kubectl -l`. */
export function formatSelector({ matchLabels, matchExpressions }: LabelSelector): string {
  const expressions = (matchExpressions ?? []).map(({ key, operator, values = [] }) => {
    if (operator === "Exists" || operator === "DoesNotExist") return operator === "Exists" ? key : `!${key}`;
    return `${key} ${String(operator).toLowerCase()} (${values.join(",")})`;
  });
  return [...Object.entries(matchLabels ?? {}).map(([key, value]) => `${key}=${value}`), ...expressions].join(
    ",",
  );
}
