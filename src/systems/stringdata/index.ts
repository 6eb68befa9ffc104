import * as v from "valibot";
import { type Analyzer, type Evidence, isInScope, type Scope, type Settings } from "#analysis/analyzer.ts";
import { holdsAllRead } from "#analysis/changes.ts";
import type { Finding } from "#analysis/finding.ts";
import { LABELS, NAME_FIELDS } from "#analysis/schemas.ts";
import { type KubeObject, type Name, type ObjectRef, refOf, SECRET } from "#kube/objects.ts";
import type { Collector } from "#store/collector.ts";
import { TEXTS } from "#store/shape.ts";
import type { Source } from "#store/source.ts";
import type { Store } from "#store/store.ts";
import type { System } from "#systems/system.ts";
import type { Loader } from "../system.ts";
import { STRINGDATA_WRITER, stringDataFinding } from "./finding.ts";
import { type StringDataTrace, TRACE, traceStringData } from "./trace.ts";

type TracedSecret = KubeObject & { trace?: StringDataTrace };
type Facts = { secrets: (Name & { labels?: Record<string, string>; trace: StringDataTrace })[] };

const ALL_SECRETS: Source<TracedSecret> = {
  what: "secrets",
  resource: SECRET,
  // Helm's release records are the bulk of most clusters' Secrets, and Helm writes them through `data`.
  fieldSelector: "type!=helm.sh/release.v1",
  essential: true,
  shape: { data: TEXTS },
  slim(secret: KubeObject): TracedSecret {
    const { name, namespace, labels } = secret.metadata;
    const trace = traceStringData(secret);
    return { metadata: { name, namespace, labels: trace && labels }, trace };
  },
};

const loader: Loader = {
  markers: [],
  sources: [ALL_SECRETS],
  async collect(collector: Collector, { namespace }: Scope, { options }: Settings): Promise<void> {
    if (options["all-secrets"]) await collector.list(ALL_SECRETS, { namespace });
  },
};

const analyzer: Analyzer<Facts> = {
  catalogue: [STRINGDATA_WRITER],
  derive: (store: Store): Facts => ({
    secrets: store
      .list(ALL_SECRETS)
      .flatMap(({ metadata, trace }) => (trace ? [{ ...metadata, trace }] : [])),
  }),
  select: ({ secrets }: Facts, scope: Scope): ObjectRef[] =>
    secrets.filter((secret) => isInScope(secret, scope)).map((secret) => refOf("Secret", secret)),
  check: ({ facts }: Evidence<Facts>): Finding[] =>
    facts.secrets.map((secret) => stringDataFinding(secret, secret.trace)),
  assess: ({ facts }) => facts.secrets.map((secret) => ({ object: refOf("Secret", secret), isDone: true })),
};

/** The search behind `--all-secrets`. The other systems report on the Secrets that they use themselves. */
export const stringData: System<Facts> = {
  name: "stringdata",
  options: { "all-secrets": { describe: "Check every Secret for a tool that writes it through stringData" } },
  loader,
  analyzer,
  // Its Secrets are of interest only for their findings.
  differ: { tracked: () => [], wouldHold: holdsAllRead },
  stored: {
    narrow: ({ facts, isInScope }) => ({
      secrets: facts.secrets.filter((secret) => isInScope(refOf("Secret", secret))),
    }),
    schema: v.looseObject({
      secrets: v.array(v.looseObject({ ...NAME_FIELDS, labels: LABELS, trace: TRACE })),
    }),
  },
};
