import type { Evidence } from "#analysis/analyzer.ts";
import type { HashRow, TreeNode } from "#analysis/view.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { someOf } from "#support/words.ts";
import type { ChartFacts, Facts } from "../facts/derive.ts";
import type { KeyFacts } from "../facts/values.ts";
import { ERAS, eraFields } from "../versions.ts";

const MOST_PATHS = 10;

export function hashes({ facts }: Evidence<Facts>): HashRow[] {
  return facts.charts.flatMap(hashRows);
}

function hashRows({ object, management, hash }: ChartFacts): HashRow[] {
  if (management === "unmanaged") return [];
  const { recorded, computed, verdict, note, eras, valid } = hash;
  const candidates = eras.some((era) => ERAS[era].hasRandomOrder) && valid.length > 1 ? valid : undefined;
  return [{ object, field: "configHash", recorded, computed, verdict, candidates, note }];
}

export function inspect({ facts }: Evidence<Facts>, selected: ObjectRef[], showValues: boolean): TreeNode[] {
  const wanted = new Set(selected.map(describeRef));
  return facts.charts
    .filter(({ object }) => wanted.has(describeRef(object)))
    .map((chart) => chartNode(chart, showValues));
}

function chartNode(chart: ChartFacts, showValues: boolean): TreeNode {
  const [own, ...sources] = chart.inputs;
  return {
    object: chart.object,
    details: {
      state: chart.management,
      ...eraFields(chart.hash.eras),
      failurePolicy: chart.failurePolicy.effective,
    },
    lastWrite: own?.lastWrite,
    children: [
      ...sources.map(({ object, lastWrite }) => ({ object, lastWrite })),
      valuesNode(chart, showValues),
      jobNode(chart),
    ],
  };
}

function valuesNode({ values }: ChartFacts, showValues: boolean): TreeNode {
  const keys = [
    ...(values.state === "unread" ? [] : values.expected).map((expected) => [
      expected.key,
      describeKey(expected),
    ]),
    ...values.stale.map(({ key, isRead }) => [key, `stale, and ${isRead ? "read" : "not read"} by Helm`]),
  ];
  return {
    object: values.object,
    details: { state: values.state, ...Object.fromEntries(keys.map(([key, text]) => [`key ${key}`, text])) },
    lastWrite: values.lastWrite,
    values: showValues ? values.contents?.open().texts : undefined,
  };
}

function describeKey({ kind, field, state, paths = [] }: KeyFacts): string {
  const source = `${kind} spec.${field}`;
  if (state !== "differs") return `${state}, from ${source}`;
  return `differs from ${source}${paths.length > 0 ? ` at ${someOf(paths, MOST_PATHS)}` : ""}`;
}

function jobNode(chart: ChartFacts): TreeNode {
  const { object, state } = chart.job;
  return { object, details: { state, "jobs seen": String(chart.runs.length) }, hashes: hashRows(chart) };
}
