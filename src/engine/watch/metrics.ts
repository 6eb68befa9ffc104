import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { messageOf, UserError } from "#support/errors.ts";

const MAX_WORKSPACES = 100;
export const MAX_NAMED_FAULTS = 500;
const FINDING_LABELS = ["workspace", "code", "cause", "severity"] as const;

type About<Label> = { name: string; help: string; labelNames: Label[]; registers: Registry[] };

/** `workspace` is bounded, and `namespace` is what `-n` needs to find the target. */
export type Fault = Record<(typeof FINDING_LABELS)[number] | "namespace" | "target", string> & {
  foundAt: number;
};

type Readings = {
  faults(): Fault[];
  accepted(): number;
  queueDepths(): [system: string, depth: number][];
  /** In milliseconds. A resource may have many watches. */
  lastContacts(): [resource: string, at: number][];
};

/** Labels are codes, causes, actions, kinds, and a limited number of workspaces and targets, so their number is bounded. */
export class Metrics {
  private readonly workspaces: Set<string> = new Set();
  readonly registry: Registry = new Registry();
  readonly findings = new Gauge(
    this.about("findings", "Confirmed findings that are open.", "code", "severity"),
  );
  readonly workspaceFindings = new Gauge(
    this.about("workspace_findings", "Open findings, by workspace and cause.", ...FINDING_LABELS),
  );
  readonly repairs = new Counter(
    this.about("repairs_total", "Repairs, by how they ended.", "action", "outcome"),
  );
  readonly backoffs = new Counter(
    this.about("backoffs_total", "Times that repairs of an object were paused because it kept breaking."),
  );
  readonly journalErrors = new Counter(
    this.about("journal_errors_total", "Repairs not started because the journal could not be written."),
  );
  readonly reconcileSeconds = new Histogram(
    this.about("reconcile_duration_seconds", "Time to check and repair one key.", "system"),
  );
  readonly reconcileErrors = new Counter(
    this.about("reconcile_errors_total", "Reconciles that failed, and will be retried.", "system"),
  );
  readonly watchRestarts = new Counter(
    this.about("watch_restarts_total", "Watches that ended, by why.", "resource", "reason"),
  );

  readonly acceptEntries = new Gauge(this.about("accept_entries", "Entries of the --accept file.", "state"));
  readonly acceptFileBroken = new Gauge(
    this.about("accept_file_broken", "1 while the --accept file cannot be read."),
  );

  constructor({ faults, accepted, queueDepths, lastContacts }: Readings) {
    new Gauge({
      ...this.about(
        "faults",
        "Open errors and warnings, by the target that shows them.",
        ...FINDING_LABELS,
        "target",
      ),
      collect(): void {
        this.reset();
        for (const labels of withinCap(faults())) this.inc(labels);
      },
    });
    new Gauge({
      ...this.about("accepted_findings", "Findings that --accept keeps out of the other gauges."),
      collect(): void {
        this.set(accepted());
      },
    });
    new Gauge({
      ...this.about("queue_depth", "Keys that wait for a worker.", "system"),
      collect(): void {
        for (const [system, depth] of queueDepths()) this.set({ system }, depth);
      },
    });
    const help = "When the quietest watch of a resource last heard from the server.";
    new Gauge({
      ...this.about("last_contact_timestamp_seconds", help, "resource"),
      collect(): void {
        this.reset();
        for (const [resource, at] of lastContacts().sort(([, a], [, b]) => b - a))
          this.set({ resource }, at / 1000);
      },
    });
  }

  private about<Label extends string>(name: string, help: string, ...labelNames: Label[]): About<Label> {
    return { name: `fleetdoctor_${name}`, help, labelNames, registers: [this.registry] };
  }

  workspaceLabel(workspace: string = ""): string {
    if (this.workspaces.size < MAX_WORKSPACES) this.workspaces.add(workspace);
    return this.workspaces.has(workspace) ? workspace : "(other)";
  }
}

/** Errors get the names first, and the oldest among them, so that no alert that is firing loses its series. */
function withinCap(faults: Fault[]): Omit<Fault, "namespace" | "foundAt">[] {
  const named = new Set<string>();
  return faults
    .toSorted((a, b) => a.severity.localeCompare(b.severity) || a.foundAt - b.foundAt)
    .map(({ namespace, foundAt: _, ...labels }) => {
      const own = { ...labels, workspace: namespace };
      const series = Object.values(own).join(" ");
      if (named.size < MAX_NAMED_FAULTS) named.add(series);
      return named.has(series) ? own : { ...labels, target: "" };
    });
}

export type Endpoint = { port: number; stop(): Promise<void> };

export function serveMetrics(
  address: string,
  metrics: Metrics,
  unreadiness: () => string | undefined,
): Endpoint {
  const [, hostname, port] = /^\[?([^[\]]*?)\]?:(\d{1,5})$/.exec(address) ?? [];
  if (port === undefined || Number(port) > 65535)
    throw new UserError(`--metrics-address: "${address}" is not HOST:PORT`);
  const { registry } = metrics;
  try {
    const server = Bun.serve({
      hostname: hostname || "0.0.0.0",
      port: Number(port),
      development: false,
      routes: {
        "/metrics": async () =>
          new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } }),
        "/healthz": () => new Response("ok\n"),
        "/readyz": () => {
          const reason = unreadiness();
          return new Response(`${reason ?? "ok"}\n`, { status: reason ? 503 : 200 });
        },
      },
      fetch: () => new Response("not found\n", { status: 404 }),
    });
    return { port: server.port ?? 0, stop: (): Promise<void> => server.stop(true) };
  } catch (error) {
    throw new UserError(`cannot listen on ${address}: ${messageOf(error)}`);
  }
}
