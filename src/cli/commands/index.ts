import type { Command } from "../command.ts";
import { completion } from "./completion.ts";
import { diagnose } from "./diagnose.ts";
import { explain } from "./explain.ts";
import { hash } from "./hash.ts";
import { heal } from "./heal.ts";
import { inspect } from "./inspect.ts";
import { manifests } from "./manifests.ts";
import { preflight } from "./preflight.ts";
import { snapshot } from "./snapshot.ts";
import { undo } from "./undo.ts";
import { version } from "./version.ts";

export const DEFAULT_COMMAND: Command = diagnose;

export const COMMANDS: Command[] = [
  diagnose,
  inspect,
  hash,
  heal,
  undo,
  preflight,
  snapshot,
  explain,
  manifests,
  completion,
  version,
];
