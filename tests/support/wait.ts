/** Polls until `condition` gives something truthy, and returns it. The limit only ends a broken test. */
export async function eventually<T>(condition: () => T | Promise<T>, what: string, limitMs = 60_000) {
  const deadline = Date.now() + limitMs;
  let cause: unknown;
  while (Date.now() < deadline) {
    try {
      const result = await condition();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    await Bun.sleep(100);
  }
  throw new Error(`gave up waiting until ${what}`, { cause });
}

const givenOut = new Set<number>();

/** A server takes its port only later, so the system may offer the same one again meanwhile. */
export function freePort(): number {
  const listener = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const { port } = listener;
  listener.stop(true);
  if (givenOut.has(port)) return freePort();
  givenOut.add(port);
  return port;
}
