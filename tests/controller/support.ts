import { Informer } from "#controller/informer.ts";

/** Lets every promise that can settle do so. */
export const settle = () => new Promise((resolve) => setImmediate(resolve));

/** A clock that moves only when told to. */
export class FakeClock {
  time = 0;
  readonly sleepers = new Set<{ until: number; wake(): void }>();
  now = () => this.time;

  sleep = (ms: number, signal?: AbortSignal) =>
    new Promise<void>((resolve) => {
      const sleeper = { until: this.time + ms, wake: () => resolve(void this.sleepers.delete(sleeper)) };
      this.sleepers.add(sleeper);
      signal?.addEventListener("abort", sleeper.wake);
      if (signal?.aborted) sleeper.wake();
    });

  async advance(ms: number) {
    const end = this.time + ms;
    for (;;) {
      await settle();
      const [next] = [...this.sleepers].filter(({ until }) => until <= end).sort((a, b) => a.until - b.until);
      this.time = next?.until ?? end;
      if (!next) return;
      next.wake();
    }
  }
}

export const thing = (name: string, resourceVersion: string, more = {}) => ({
  metadata: { name, namespace: "ns", uid: name, resourceVersion, ...more },
});

/** A server for one kind, whose watch the test feeds, fails and closes. */
export class FakeServer {
  items = [];
  version = "1";
  listError?: Error;
  readonly lists = [];
  readonly watches = [];
  openWatches = 0;
  private stream?: ReadableStreamDefaultController;

  constructor(private readonly clock: FakeClock) {}

  informer(options = {}) {
    return new Informer(this, { kind: "things", clock: this.clock, random: () => 0.5, ...options });
  }

  async list({ consistent }) {
    this.lists.push({ at: this.clock.time, consistent });
    if (this.listError) throw this.listError;
    return { items: this.items, resourceVersion: this.version };
  }

  currentVersion = async () => {
    if (this.listError) throw this.listError;
    return this.version;
  };

  /** The version of etcd, where that is behind the server's cache. */
  storedVersion?: string;
  isStored = async (version: string) => Number(version) <= Number(this.storedVersion ?? this.version);

  async *watch({ signal, ...options }) {
    this.watches.push({ at: this.clock.time, ...options });
    const events = new ReadableStream({
      start: (stream) => {
        this.stream = stream;
        signal.addEventListener("abort", () => stream.error(new Error("aborted")));
      },
    });
    this.openWatches++;
    try {
      yield* events;
    } finally {
      this.openWatches--;
    }
  }

  send(type: string, object) {
    this.version = object.metadata.resourceVersion;
    return this.act(() => this.stream?.enqueue({ type, object }));
  }

  close = () => this.act(() => this.stream?.close());
  fail = (error: Error) => this.act(() => this.stream?.error(error));

  private async act(action: () => void) {
    await settle();
    action();
    await settle();
  }
}
