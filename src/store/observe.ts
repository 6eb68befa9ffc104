import { type InformerContext, informerFor } from "./informers.ts";
import type { Source } from "./source.ts";

/** Watches the `observed` sources for a while, so that the store's history shows what gets replaced. */
export async function observe(
  target: InformerContext,
  sources: Source[],
  options: { namespace?: string; forMs: number },
): Promise<void> {
  const observed = sources.filter((source) => source.observed);
  if (observed.length === 0) return;
  const finished = new AbortController();
  const running = observed.map((source) => {
    const noteGap = (reason: string): void =>
      target.store.noteRead(
        source,
        { isWatch: true },
        { what: `changes of ${source.what}`, cause: "failed", reason, essential: source.essential ?? false },
      );
    const informer = informerFor(target, source, {
      namespace: options.namespace,
      onForbidden: noteGap,
      onRestart: (reason, error) => reason === "error" && noteGap(error ?? reason),
    });
    return informer.run(finished.signal);
  });
  await target.client.transport.clock.sleep(options.forMs);
  finished.abort();
  await Promise.all(running);
}
