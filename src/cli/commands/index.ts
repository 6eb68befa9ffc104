import type { Command } from "../command.ts";
import { completion } from "./completion.ts";
import { diagnose } from "./diagnose.ts";
import { diff } from "./diff.ts";
import { explain } from "./explain.ts";
import { hash } from "./hash.ts";
import { healCommand } from "./heal.ts";
import { inspect } from "./inspect.ts";
import { manifests } from "./manifests.ts";
import { preflightCommand } from "./preflight.ts";
import { renderCommand } from "./render.ts";
import { snapshot } from "./snapshot.ts";
import { status } from "./status.ts";
import { undoCommand } from "./undo.ts";
import { version } from "./version.ts";
import { waitCommand } from "./wait.ts";

export const DEFAULT_COMMAND: Command = diagnose;

export const COMMANDS: Command[] = [
  diagnose,
  status,
  waitCommand,
  diff,
  inspect,
  hash,
  healCommand,
  undoCommand,
  renderCommand,
  preflightCommand,
  snapshot,
  explain,
  manifests,
  completion,
  version,
];
