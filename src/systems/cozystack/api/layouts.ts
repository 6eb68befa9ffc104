// The Go structs of a definition's spec (Cozystack's api/v1alpha1), which fix the order of the hashed JSON.
import { type Field, fields, type Struct } from "#encoding/go-json.ts";

/** versions.ts gives the releases of each layout. */
export type Layout = "S1" | "S2a" | "S2" | "S3" | "S4";

/** A run of strings without `omitempty`. */
function required(...names: string[]): Struct {
  return Object.fromEntries(names.map((name) => [name, { always: "" }]));
}

/** A struct held by value, which Go writes even when it is empty. */
function inline(struct: Struct): Field {
  return { struct, always: {} };
}

const APPLICATION: Field = inline(required("kind", "openAPISchema", "plural", "singular"));

const RELEASE_TAIL: Struct = { labels: {}, ...required("prefix") };
const CHART_RELEASE: Struct = {
  chart: inline({ ...required("name"), sourceRef: inline(required("kind", "name", "namespace")) }),
  ...RELEASE_TAIL,
};
const CHART_REF_RELEASE: Struct = {
  chartRef: { struct: { apiVersion: {}, ...required("kind", "name"), namespace: {} }, always: null },
  ...RELEASE_TAIL,
};
const WAITING_RELEASE: Struct = {
  ...CHART_REF_RELEASE,
  waitStrategy: {},
  healthCheckExprs: {
    struct: { ...required("apiVersion", "kind", "current"), ...fields("inProgress", "failed") },
  },
};

const LABEL_SELECTOR: Struct = {
  matchLabels: {},
  matchExpressions: { struct: { ...required("key", "operator"), values: {} } },
};

function filters(selector: Struct): Field {
  return inline({ exclude: { struct: selector }, include: { struct: selector } });
}

const DASHBOARD: Field = {
  struct: {
    ...required("singular", "plural"),
    ...fields("name", "singularResource", "weight", "description", "icon"),
    ...required("category"),
    ...fields("tags", "tabs", "keysOrder", "module"),
  },
};

function specWith(release: Struct): Struct {
  const resources = filters({ ...LABEL_SELECTOR, resourceNames: {} });
  return {
    application: APPLICATION,
    release: inline(release),
    secrets: resources,
    services: resources,
    ingresses: resources,
    dashboard: DASHBOARD,
  };
}

export const LAYOUTS: Record<Layout, Struct> = {
  S1: { application: APPLICATION, release: inline(CHART_RELEASE) },
  S2a: {
    application: APPLICATION,
    release: inline(CHART_RELEASE),
    secrets: filters(LABEL_SELECTOR),
    dashboard: DASHBOARD,
  },
  S2: specWith(CHART_RELEASE),
  S3: specWith(CHART_REF_RELEASE),
  S4: specWith(WAITING_RELEASE),
};
