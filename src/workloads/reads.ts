import type { Query } from "#kube/client.ts";
import { NetworkError, whyUnread } from "#kube/errors.ts";
import type { KubeObject, Name } from "#kube/objects.ts";
import { type LogRequest, queryOf, type Reader, SkippedError } from "#store/reader.ts";
import { NOT_IN_INPUT, type Source } from "#store/source.ts";
import { UserError } from "#support/errors.ts";
import { EVENTS, type Event, LOGS } from "./sources.ts";
import type { Walk } from "./types.ts";

/** The reads of one walk. A read that is refused is noted and gives undefined, so that the rest is still used. */
export class Reads {
  readonly unread: NonNullable<Walk["unread"]> = [];

  constructor(private readonly reader: Reader) {}

  /** Null means that the object does not exist. */
  get<T extends KubeObject>(source: Source<T>, name: Name): Promise<T | null | undefined> {
    return this.attempt(source, async () => (await this.reader.get(source, name)) ?? null);
  }

  list<T extends KubeObject>(source: Source<T>, narrowing: Query): Promise<T[] | undefined> {
    return this.attempt(source, () => this.reader.list(source, queryOf(source, narrowing), true));
  }

  async eventsOf({ metadata: { namespace, name, uid } }: KubeObject): Promise<Event[]> {
    const fieldSelector = uid ? `involvedObject.uid=${uid}` : `involvedObject.name=${name}`;
    return (await this.list(EVENTS, { namespace, fieldSelector })) ?? [];
  }

  log(request: LogRequest): Promise<string | undefined> {
    return this.attempt(LOGS, () => this.reader.log(request));
  }

  private async attempt<T>(source: Source, read: () => Promise<T>): Promise<T | undefined> {
    try {
      if (!(await this.reader.serves(source.resource))) throw new UserError(NOT_IN_INPUT);
      return await read();
    } catch (error) {
      // A cluster that does not answer fails every later read too.
      if (!(error instanceof UserError) || (error instanceof NetworkError && source !== LOGS)) throw error;
      const isNoted = error instanceof SkippedError || this.unread.some(({ what }) => what === source.what);
      if (!isNoted) this.unread.push({ what: source.what, reason: whyUnread(error) });
      return undefined;
    }
  }
}
