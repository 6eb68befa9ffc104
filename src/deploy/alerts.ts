// Prometheus rules for the watcher's metrics.

type Rule = { expr: string; for?: string };

function alert(
  name: string,
  severity: string,
  rule: Rule,
  summary: string,
): { annotations: object } & Record<string, unknown> {
  return { alert: `Fleetdoctor${name}`, ...rule, labels: { severity }, annotations: { summary } };
}

const COMMAND =
  'kubectl fleetdoctor diagnose{{ with $labels.target }} {{ . }}{{ end }}{{ with $labels.workspace }}{{ if ne . "(other)" }} -n {{ . }}{{ end }}{{ end }}';
const FAULT =
  "{{ $labels.code }}{{ with $labels.cause }} ({{ . }}){{ end }}{{ with $labels.target }} on {{ . }}{{ end }} needs a person";

/** One alert for each target, so that a site that stays dead does not hide the next. */
function faultAlert(name: string, severity: string, ofFinding: string, lasting: string): object {
  const expr = `max by (namespace, workspace, target, code, cause) (fleetdoctor_faults{severity="${ofFinding}"}) > 0`;
  const summary = `${FAULT}: run ${COMMAND}`;
  return {
    ...alert(name, severity, { expr, for: lasting }, summary),
    annotations: { summary, command: COMMAND },
  };
}

/**
 * The Prometheus operator routes an alert by its `namespace` label. Each alert takes that from the scrape of the
 * watcher, except the one for a watcher that is not scraped, which needs to be told. `isScrapedByOperator` says that
 * the scrape has that label for certain, so that one watcher cannot stand in for another.
 */
export const alertRules = (namespace: string, isScrapedByOperator = false): object => ({
  groups: [
    {
      name: "fleetdoctor",
      rules: [
        faultAlert("FaultRemains", "critical", "error", "10m"),
        faultAlert("WarningRemains", "warning", "warning", "1h"),
        alert(
          "AcceptFileBroken",
          "warning",
          { expr: "fleetdoctor_accept_file_broken > 0", for: "10m" },
          "The file of accepted problems cannot be read, so its last good state is in force: read the log",
        ),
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
          "Repairs fail or are refused, or the journal cannot be written: read the log",
        ),
        alert(
          "CannotWatch",
          "critical",
          { expr: "time() - fleetdoctor_last_contact_timestamp_seconds > 300", for: "5m" },
          "The watcher has no news of {{ $labels.resource }}, and would miss a fault: read the log",
        ),
        {
          ...alert(
            "Down",
            "critical",
            {
              expr: `absent(fleetdoctor_backoffs_total${isScrapedByOperator ? `{namespace="${namespace}"}` : ""})`,
              for: "10m",
            },
            "No watcher is being scraped",
          ),
          labels: { severity: "critical", namespace },
        },
      ],
    },
  ],
});
