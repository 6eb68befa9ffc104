// The repairs of an options Secret whose owner is gone.

import type { Finding } from "#analysis/finding.ts";
import { reveal } from "#analysis/sensitive.ts";
import { mayOwn, mayPatch } from "#kube/access.ts";
import type { Secret } from "#kube/objects.ts";
import { describeRef, idOf, SECRET } from "#kube/objects.ts";
import type { Draft, Plan } from "#repair/plan.ts";
import { repairFor, seenIf } from "#repair/plan.ts";
import type { Write } from "#repair/write.ts";
import { patch } from "#repair/write.ts";
import { BUNDLE_DEPLOYMENT } from "../api/resources.ts";
import type { FleetEvidence } from "../facts/state.ts";
import type { FleetAction } from "./action.ts";
import { ownedBy, sameIds } from "./metadata.ts";

export const REOWN: FleetAction = {
  name: "reown",
  rights: [mayPatch(SECRET), mayOwn(BUNDLE_DEPLOYMENT)],
  isReversible: true,
  awaits: "the Secret to name its present owner",
  forDeployment: (facts) => ({
    summary: "Make the present BundleDeployment the Secret's owner.",
    writes(): Write[] {
      const { deployment, secret } = reveal(facts.values.sensitive);
      return secret ? [patch(SECRET, secret, { metadata: ownedBy(BUNDLE_DEPLOYMENT, deployment) })] : [];
    },
    undoneIf: () => sameIds(facts),
  }),
};

export const DELETE_ORPHAN: FleetAction = {
  name: "delete-orphan",
  risk: "Delete an options Secret that nothing refers to.",
  rights: [{ resource: SECRET, verbs: ["delete"] }],
  isReversible: true,
  awaits: "the Secret to be gone",
  effect: ({ straySecrets }, { object }) =>
    seenIf(!straySecrets.some(({ ref }) => idOf(ref) === idOf(object))),
  forDeployment: (deployment) => ({
    ...deletion(() => reveal(deployment.values.sensitive).secret),
    undoneIf: () => sameIds(deployment),
  }),
};

function deletion(secretOf: () => Secret | undefined): Draft {
  return {
    summary: "Delete the Secret; the journal keeps a copy.",
    writes(): Write[] {
      const secret = secretOf();
      if (!secret) return [];
      // The journal stores this object, so leave out what we have added to it.
      const object: Secret = { metadata: secret.metadata, type: secret.type, data: secret.data };
      return [{ verb: "delete", resource: SECRET, object }];
    },
  };
}

/** For the Secrets that have no deployment at all. */
export function planStrays({ facts, settings }: FleetEvidence, findings: Finding[]): Plan[] {
  const byObject = new Map(findings.map((finding) => [describeRef(finding.object), finding]));
  return [...Map.groupBy(facts.straySecrets, ({ ref }) => ref.namespace ?? "")].map(([name, secrets]) => ({
    about: { kind: "Namespace", name },
    repairs: secrets.flatMap(({ ref, sensitive }) => {
      const finding = byObject.get(describeRef(ref));
      const draft = { action: DELETE_ORPHAN, ...deletion(() => reveal(sensitive)) };
      return finding ? repairFor(finding, draft, settings) : [];
    }),
    effects: [],
  }));
}
