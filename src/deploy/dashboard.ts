// A Grafana dashboard of the watcher's metrics.

type Panel = { title: string; expr: string; legend: string; unit?: string };

const IN_WORKSPACE = 'workspace=~"$workspace"';
const PANELS: Panel[] = [
  {
    title: "Errors by workspace",
    expr: `sum by (workspace) (fleetdoctor_workspace_findings{severity="error",${IN_WORKSPACE}})`,
    legend: "{{workspace}}",
  },
  {
    title: "Faults by target",
    expr: `sum by (workspace, target, code, cause) (fleetdoctor_faults{${IN_WORKSPACE}})`,
    legend: "{{target}} {{code}} {{cause}}",
  },
  {
    title: "Findings by cause",
    expr: `sum by (code, cause) (fleetdoctor_workspace_findings{${IN_WORKSPACE}}) > 0`,
    legend: "{{code}} {{cause}}",
  },
  {
    title: "Repairs in the last hour",
    expr: "sum by (action, outcome) (increase(fleetdoctor_repairs_total[1h]))",
    legend: "{{action}} {{outcome}}",
  },
  {
    title: "Time since the last contact",
    expr: "max by (resource) (time() - fleetdoctor_last_contact_timestamp_seconds)",
    legend: "{{resource}}",
    unit: "s",
  },
  {
    title: "Watches that failed in the last hour",
    expr: 'sum by (resource, reason) (increase(fleetdoctor_watch_restarts_total{reason!="closed"}[1h]))',
    legend: "{{resource}} {{reason}}",
  },
  { title: "Queue depth", expr: "sum by (system) (fleetdoctor_queue_depth)", legend: "{{system}}" },
];

const datasource = { type: "prometheus", uid: "$datasource" };

export const DASHBOARD: object = {
  uid: "fleetdoctor",
  title: "fleetdoctor",
  schemaVersion: 39,
  time: { from: "now-24h", to: "now" },
  templating: {
    list: [
      { name: "datasource", type: "datasource", query: "prometheus" },
      {
        name: "workspace",
        type: "query",
        datasource,
        query: "label_values(fleetdoctor_workspace_findings, workspace)",
        refresh: 2,
        multi: true,
        includeAll: true,
        allValue: ".*",
      },
    ],
  },
  panels: PANELS.map(({ title, expr, legend, unit = "short" }, index) => ({
    id: index + 1,
    type: "timeseries",
    title,
    datasource,
    gridPos: { x: (index % 2) * 12, y: Math.floor(index / 2) * 8, w: 12, h: 8 },
    fieldConfig: { defaults: { unit, min: 0 }, overrides: [] },
    targets: [{ refId: "A", expr, legendFormat: legend }],
  })),
};
