import type { Step } from "#analysis/step.ts";
import type { ObjectRef } from "#kube/objects.ts";

export type Level = "info" | "warning" | "error";
export type LogFields = { object?: ObjectRef; next?: Step[] } & Record<string, unknown>;

/** Messages are constant; what varies is in the fields. */
export type Logger = { write(level: Level, message: string, fields?: LogFields): void };
