// Prometheus rules for the watcher's metrics.

function alert(
  name: string,
  severity: string,
  rule: { expr: string; for?: string },
  summary: string,
): object {
  return { alert: `Fleetdoctor${name}`, ...rule, labels: { severity }, annotations: { summary } };
}

const faults = (severity: string): string =>
  `max by (workspace, code, cause) (fleetdoctor_workspace_findings{severity="${severity}"}) > 0`;
const FAULT =
  "{{ $labels.code }}{{ with $labels.cause }} ({{ . }}){{ end }} needs a person: run kubectl fleetdoctor{{ with $labels.workspace }} -n {{ . }}{{ end }}";

export const ALERT_RULES: object = {
  groups: [
    {
      name: "fleetdoctor",
      rules: [
        alert("FaultRemains", "critical", { expr: faults("error"), for: "10m" }, FAULT),
        alert("WarningRemains", "warning", { expr: faults("warning"), for: "1h" }, FAULT),
        alert(
          "ObjectKeepsBreaking",
          "warning",
          { expr: "increase(fleetdoctor_backoffs_total[30m]) > 0" },
          "Something keeps undoing repairs: inspect shows its last writer",
        ),
        alert(
          "CannotRepair",
          "warning",
          {
            expr: "increase(fleetdoctor_journal_errors_total[10m]) > 0 or increase(fleetdoctor_reconcile_errors_total[10m]) > 3",
          },
          "Repairs fail, or the journal cannot be written: read the log",
        ),
        alert(
          "CannotWatch",
          "critical",
          { expr: "time() - fleetdoctor_last_contact_timestamp_seconds > 300", for: "5m" },
          "The watcher has no news of {{ $labels.resource }}, and would miss a fault: read the log",
        ),
        alert(
          "Down",
          "critical",
          { expr: "absent(fleetdoctor_backoffs_total)", for: "10m" },
          "No watcher is being scraped",
        ),
      ],
    },
  ],
};
