// The journal's format: one file of JSON lines for each run. Released versions must stay readable.

import { randomBytes } from "node:crypto";
import * as v from "valibot";
import type { ClusterIdentity } from "#kube/identity.ts";
import type { Change } from "./change.ts";

/** Version 2 adds `clusterUid` and `releases`. Version 3 adds `created`, and `isPrecondition`. */
export const JOURNAL_VERSION = 3;
const READABLE_VERSIONS: number[] = [1, 2, JOURNAL_VERSION];

export type Header = v.InferOutput<typeof HEADER>;
export type Entry = Omit<v.InferOutput<typeof ENTRY>, "changes"> & { changes: Change[] };
/** What became known of an entry once it was sent: that it was refused, or the UID of an object that it made. */
export type Amendment = v.InferOutput<typeof ABANDONED> | v.InferOutput<typeof CREATED>;
export type Line = Header | Entry | Amendment;
export type Run = Header & { entries: Entry[] };

// The objects are strict: a damaged key, such as that of `irreversible`, must not read as an absent one.
const TEXT = v.optional(v.string());
const NAME = { namespace: TEXT, name: v.string() };
const STATE = v.nullable(
  v.looseObject({
    data: v.nullish(v.record(v.string(), v.nullable(v.string()))),
    metadata: v.optional(
      v.looseObject({
        ownerReferences: v.nullish(
          v.array(v.looseObject({ uid: v.string(), kind: v.string(), apiVersion: v.string() })),
        ),
      }),
    ),
  }),
);
const HEADER = v.strictObject({
  journal: v.number(),
  run: v.string(),
  startedAt: v.string(),
  server: v.string(),
  context: TEXT,
  clusterUid: TEXT,
});
const ABANDONED = v.strictObject({ abandoned: v.number() });
/** `change` is an index into the entry's changes. */
const CREATED = v.strictObject({ created: v.number(), change: v.number(), uid: v.string() });
const ENTRY = v.strictObject({
  entry: v.number(),
  object: v.strictObject({ kind: v.string(), ...NAME }),
  code: v.nullable(v.string()),
  action: v.string(),
  /** The change that the repair let roll out. */
  releases: TEXT,
  changes: v.array(
    v.pipe(
      v.strictObject({
        resource: v.strictObject({ apiVersion: v.string(), kind: v.string(), plural: v.string() }),
        ...NAME,
        uid: TEXT,
        before: STATE,
        after: STATE,
        irreversible: v.optional(v.boolean()),
        isPrecondition: v.optional(v.boolean()),
      }),
      // An object that was created or deleted is kept whole.
      v.check(
        ({ before, after, name }) => Boolean(before && after) || (before ?? after)?.metadata?.name === name,
      ),
    ),
  ),
});

export const RUN_NAME = "\\d{8}-\\d{6}-[\\da-f]{4}";

export function newHeader(cluster: ClusterIdentity, now: number): Header {
  const startedAt = new Date(now).toISOString();
  const run = `${startedAt.replace(/[-:]|\..*/g, "").replace("T", "-")}-${randomBytes(2).toString("hex")}`;
  return { journal: JOURNAL_VERSION, run, startedAt, ...cluster };
}

export function formatLine(line: Line): string {
  return `${JSON.stringify(line)}\n`;
}

/** Undefined for a run that recorded nothing. Throws a `SyntaxError` that names the line, and quotes no value. */
export function parseRun(text: string): Run | undefined {
  // What follows the last line break was torn by a crash, so its write was never sent.
  const lines = text.split("\n").slice(0, -1);
  const [header, ...rest] = lines.flatMap((line, index) =>
    line.trim() === "" ? [] : parseLine(line, index + 1),
  );
  const abandoned = new Set(rest.flatMap((line) => ("abandoned" in line ? line.abandoned : [])));
  const entries = rest.filter((line): line is Entry => "entry" in line && !abandoned.has(line.entry));
  const byNumber = new Map(entries.map((one) => [one.entry, one]));
  for (const line of rest.filter((one) => "created" in one)) {
    const change = byNumber.get(line.created)?.changes[line.change];
    if (change) change.uid = line.uid;
  }
  return entries.length > 0 ? { ...(header as Header), entries } : undefined;
}

function parseLine(text: string, number: number): Line {
  let line: Record<string, unknown>;
  try {
    line = Object(JSON.parse(text));
  } catch {
    throw new SyntaxError(`line ${number} is not JSON`);
  }
  if (number === 1 && typeof line.journal === "number" && !READABLE_VERSIONS.includes(line.journal))
    throw new SyntaxError(`it has version ${line.journal}; upgrade fleetdoctor to read it`);
  const ofBody = "abandoned" in line ? ABANDONED : "created" in line ? CREATED : ENTRY;
  const [issue] = v.safeParse(number === 1 ? HEADER : ofBody, line, { abortEarly: true }).issues ?? [];
  if (issue) throw new SyntaxError(`line ${number} is damaged at "${v.getDotPath(issue)}"`);
  return line as Line;
}
