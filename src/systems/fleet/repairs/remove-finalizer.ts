import { reveal } from "#analysis/sensitive.ts";
import { mayPatch } from "#kube/access.ts";
import type { Write } from "#repair/write.ts";
import { patch } from "#repair/write.ts";
import { BUNDLE_FINALIZER } from "../api/labels.ts";
import { BUNDLE } from "../api/resources.ts";
import type { FleetAction } from "./action.ts";

export const REMOVE_FINALIZER: FleetAction = {
  name: "remove-finalizer",
  risk: "Remove Fleet's finalizer from a deleted Bundle that has no deployment left.",
  rights: [mayPatch(BUNDLE)],
  isReversible: false,
  awaits: "the Bundle to be gone",
  forBundle: ({ values }) => ({
    summary: "Remove Fleet's finalizer. An OCI artifact of the Bundle stays in its registry.",
    writes(): Write[] {
      const { bundle } = reveal(values.sensitive);
      const finalizers = bundle.metadata.finalizers?.filter((name) => name !== BUNDLE_FINALIZER);
      return [patch(BUNDLE, bundle, { metadata: { finalizers } })];
    },
  }),
};
