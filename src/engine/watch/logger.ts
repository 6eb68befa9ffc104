import type { ObjectRef } from "#kube/objects.ts";

export type Level = "info" | "warning" | "error";
export type LogFields = { object?: ObjectRef } & Record<string, unknown>;

/** Messages are constant; what varies is in the fields. */
export type Logger = { write(level: Level, message: string, fields?: LogFields): void };
