/** `cpuSeconds` is the user and system time of the commands. */
export type Sample = { seconds: number; megabytes: number; cpuSeconds?: number };
export type Job = () => Promise<Sample>;

/** Runs commands side by side with their output thrown away: the time until all end, and the largest peak. */
export async function measure(
  commands: string[][],
  env: Record<string, string> = {},
  exitCode: number = 0,
): Promise<Sample> {
  const startedAt = performance.now();
  const usages = commands.map(async (command) => {
    // A child's own peak starts at its parent's size, so the parent must be a small one: GNU time.
    const child = Bun.spawn(["time", "--format=%M %U %S", ...command], {
      env: { PATH: process.env.PATH, ...env },
      stdio: ["ignore", "ignore", "pipe"],
    });
    const [code, stderr] = await Promise.all([child.exited, new Response(child.stderr).text()]);
    if (code !== exitCode) throw new Error(`${command.join(" ")} exited with ${code}: ${stderr.slice(-500)}`);
    const [kilobytes = 0, user = 0, system = 0] = stderr.trim().split(/\s/).slice(-3).map(Number);
    return { megabytes: kilobytes / 1024, cpuSeconds: user + system };
  });
  const all = await Promise.all(usages);
  return {
    seconds: (performance.now() - startedAt) / 1000,
    megabytes: Math.max(...all.map(({ megabytes }) => megabytes)),
    cpuSeconds: all.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0),
  };
}

export function percentile(values: number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(fraction * values.length) - 1] ?? Number.NaN;
}

/**
 * Runs the jobs round after round, so that a slow minute hits them all alike, and gives medians. The order
 * is random, because the server collects one job's garbage during the next.
 */
export async function interleaved<Name extends string>(
  rounds: number,
  jobs: Record<Name, Job | undefined>,
): Promise<Record<Name, Sample>> {
  const given = Object.entries<Job | undefined>(jobs).filter((entry): entry is [string, Job] =>
    Boolean(entry[1]),
  );
  const samples = new Map<string, Sample[]>(given.map(([name]) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    const shuffled = given
      .map((entry) => ({ entry, place: Math.random() }))
      .sort((a, b) => a.place - b.place);
    for (const [name, job] of shuffled.map(({ entry }) => entry)) samples.get(name)?.push(await job());
  }
  const medians = [...samples].map(([name, all]) => {
    const summary = (field: keyof Sample, digits: number, unit: string): string => {
      const values = all.flatMap((sample) => sample[field] || []);
      const [median, least, most] = [percentile(values, 0.5), Math.min(...values), Math.max(...values)];
      const range = `${least.toFixed(digits)} to ${most.toFixed(digits)}`;
      return values.length > 0 ? `${median.toFixed(digits)} ${unit} (${range})` : "";
    };
    const parts = [
      summary("seconds", 3, "s"),
      summary("cpuSeconds", 2, "s of CPU"),
      summary("megabytes", 0, "MB"),
    ];
    report(name, parts.filter(Boolean).join(", "));
    const medianOf = (field: "seconds" | "megabytes"): number =>
      percentile(
        all.map((sample) => sample[field]),
        0.5,
      );
    const median = { seconds: medianOf("seconds"), megabytes: medianOf("megabytes") };
    return [name, median];
  });
  return Object.fromEntries(medians);
}

export function report(what: string, figure: string): void {
  console.log(`  ${what.padEnd(52)} ${figure}`);
}

export function reportNumber(what: string, figure: number): void {
  report(what, figure.toFixed(2));
}
