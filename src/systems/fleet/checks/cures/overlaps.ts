// These steps leave an object that two Bundles claim to one of them, without Helm deleting it on the way.

import type { Step } from "#analysis/step.ts";
import { type Owner, settingStep, waitStep } from "./settings.ts";

/**
 * An uninstall reads `helm.sh/resource-policy` from the release's own manifest, and `keepResources` from the installed
 * release. So both count only once an upgrade has carried them, and an annotation on the live object does nothing.
 */
export function handOverSteps(givers: Owner[], taker: Owner): Step[] {
  const from = givers.map(({ group }) => `Bundle ${group.ref.name}`).join(" and ");
  const to = `Bundle ${taker.group.ref.name}`;
  return [
    {
      note: `Pick one owner. These steps leave the objects to ${to}. First give each object the annotation helm.sh/resource-policy: keep, in the files of ${from}. On the live object, that annotation does not stop an uninstall.`,
    },
    ...givers.flatMap((giver) => [
      settingStep(giver, `Or, if all of Bundle ${giver.group.ref.name} is to go`, { keepResources: true }),
      waitStep(giver, "Remove nothing until every cluster has installed that change:"),
    ]),
    settingStep(
      taker,
      `Only then remove the objects from ${from}, or remove that whole Bundle. To have ${to} take them over`,
      {
        helm: { takeOwnership: true },
      },
    ),
  ];
}
