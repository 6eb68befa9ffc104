// Compares two scans. Both are judged whole, and the scope only chooses what is shown.

import type { Scope } from "#analysis/analyzer.ts";
import { type Change, compareObjects, ONE_SIDE, type Uncompared } from "#analysis/changes.ts";
import { isEverything, scopeFor } from "#analysis/diagnosis.ts";
import { compareFaults } from "#analysis/fault-changes.ts";
import { describeRef, type ObjectRef } from "#kube/objects.ts";
import { distinctBy } from "#support/collections.ts";
import { UserError } from "#support/errors.ts";
import type { Scan } from "./scan.ts";

export type Diff = { changes: (Change & { isAccepted: boolean })[]; uncompared: Uncompared[] };

export function diffOf(olds: Scan[], news: Scan[], scope: Scope): Diff {
  const diffs = [...new Set([...olds, ...news].map(({ system }) => system))].map((system): Diff => {
    const [before, after] = [olds, news].map((scans) => {
      const [scan, other] = scans.filter((one) => one.system === system);
      if (other)
        throw new UserError("an input holds snapshots of several scopes; compare them one at a time");
      return scan;
    });
    const own = scopeFor(system, scope);
    const selected = own ? [before, after].flatMap((side) => side?.select(own) ?? []) : [];
    if (!before || !after)
      return { changes: [], uncompared: selected.map((object) => ({ ...object, reason: ONE_SIDE })) };
    const ids = new Set(selected.map(describeRef));
    const isShown = (object: ObjectRef): boolean => isEverything(scope) || ids.has(describeRef(object));
    const both = [compareObjects, compareFaults].map((compare) => compare({ before, after }, system.differ));
    const [changes, uncompared] = [both.flatMap((one) => one.changes), both.flatMap((one) => one.uncompared)];
    return {
      changes: changes
        .filter(({ object }) => isShown(object))
        .map((change) => ({ ...change, isAccepted: isAccepted(change, after) })),
      uncompared: uncompared.filter(isShown),
    };
  });
  return {
    changes: diffs.flatMap(({ changes }) => changes),
    uncompared: distinctBy(
      diffs.flatMap(({ uncompared }) => uncompared),
      (one) => `${describeRef(one)} ${one.reason}`,
    ),
  };
}

/** Only problems can be accepted, and not a commit or a new label. */
function isAccepted({ type, object, causes }: Change, { acceptances, findings }: Scan): boolean {
  if (!causes || acceptances.covering(object, ...causes).length === 0) return false;
  return (
    type !== "fault-appeared" ||
    !findings.some((one) => one.isAccepted && describeRef(one.object) === describeRef(object))
  );
}
