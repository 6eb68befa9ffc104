import type { FleetAction } from "./action.ts";
import { FORCE_SYNC } from "./force-sync.ts";
import { MARK_VERIFIED } from "./mark-verified.ts";
import { NUDGE } from "./nudge.ts";
import { DELETE_ORPHAN, REOWN } from "./orphans.ts";
import { REDEPLOY } from "./redeploy.ts";
import { REGENERATE } from "./regenerate.ts";
import { REMOVE_FINALIZER } from "./remove-finalizer.ts";
import { REHASH, RESTORE } from "./restore.ts";

export const ACTIONS: FleetAction[] = [
  REHASH,
  RESTORE,
  REGENERATE,
  NUDGE,
  REOWN,
  REDEPLOY,
  MARK_VERIFIED,
  FORCE_SYNC,
  DELETE_ORPHAN,
  REMOVE_FINALIZER,
];
