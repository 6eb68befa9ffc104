// The journal in the cluster, for a watcher whose Pod has no disk that lasts. Each repaired object has its Secrets
// in its own namespace, so whoever can read the journal can read the values already.

import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import pLimit from "p-limit";
import { fromBase64, sha256, toBase64 } from "#encoding/digest.ts";
import type { Right } from "#kube/access.ts";
import type { KubeClient } from "#kube/client.ts";
import { CONCURRENCY } from "#kube/client.ts";
import { ApiError } from "#kube/errors.ts";
import type { ClusterIdentity } from "#kube/identity.ts";
import type { Metadata, Resource, Secret } from "#kube/objects.ts";
import { describeRef, idOf, SECRET } from "#kube/objects.ts";
import { groupsOf } from "#support/collections.ts";
import { messageOf, UserError } from "#support/errors.ts";
import { refusalOf } from "../executor.ts";
import type { Change } from "./change.ts";
import type { Amendment, Entry, Header, Run } from "./format.ts";
import { formatLine, newHeader, parseRun, RUN_NAME } from "./format.ts";
import type { EntryId, Journal, JournalStorage, UndoMark } from "./journal.ts";
import { JournalError, newestFirst } from "./journal.ts";
import { MAX_SECRET_BYTES, placeFor, SECRET_TYPE, storeKey } from "./secret-keys.ts";

/** One key for each entry, which holds its run's header too, and one for each run that was undone. */
const ENTRY_KEY = new RegExp(`^(${RUN_NAME})\\.\\d+\\.jsonl\\.br$`);
const MAX_UNPACKED_BYTES: number = 16 * 1024 ** 2;

export const JOURNAL_RIGHT: Right = { resource: SECRET, verbs: ["get", "create", "patch"] };

/** An entry holds the same values up to four times, which Brotli's long window stores once. */
function pack(text: string): string {
  return brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_QUALITY]: 5 } }).toString("base64");
}

function unpack(packed: string): string {
  return brotliDecompressSync(fromBase64(packed), { maxOutputLength: MAX_UNPACKED_BYTES }).toString();
}

/** The garbage collector removes it with the repaired object, without which there is nothing to undo. */
function metadataFor({ object, changes }: Entry): Metadata {
  const owner = changes.find(({ resource, uid, after }) => uid && after && resource.kind === object.kind);
  const { apiVersion = "", kind = "" } = owner?.resource ?? {};
  return {
    name: `fleetdoctor-journal-${sha256(describeRef(object), owner?.uid ?? "").slice(0, 16)}`,
    namespace: object.namespace,
    ownerReferences: owner?.uid ? [{ apiVersion, kind, name: owner.name, uid: owner.uid }] : undefined,
  };
}

type Stored = { metadata: Metadata; key: string; text: string };

export class SecretJournal implements Journal {
  private header: Header | undefined;
  private entries = 0;
  /** Held only for as long as the executor holds the ID. */
  private readonly stored: WeakMap<EntryId, Stored> = new WeakMap();

  constructor(
    private readonly client: KubeClient,
    private readonly cluster: ClusterIdentity,
  ) {}

  get run(): string | undefined {
    return this.header?.run;
  }

  /** What cannot be undone is left to the log and the Events. */
  async record(fields: Omit<Entry, "entry">): Promise<EntryId | undefined> {
    if (fields.changes.length === 0 || fields.changes.some(({ irreversible }) => irreversible))
      return undefined;
    this.header ??= newHeader(this.cluster, this.client.transport.serverTime());
    const entry = { entry: ++this.entries, ...fields };
    const id = { run: this.header.run, entry: entry.entry };
    const key = `${id.run}.${id.entry}.jsonl.br`;
    const text = formatLine(this.header) + formatLine(entry);
    const [first, packed] = [metadataFor(entry), pack(text)];
    const metadata = await orRefuse(first, async () => {
      if (Buffer.byteLength(packed, "base64") > MAX_SECRET_BYTES)
        throw new UserError("the old and the new values do not fit into one Secret; run heal by hand");
      const place = await placeFor(this.client, first, packed);
      await storeKey(this.client, place, key, packed);
      return place;
    });
    this.stored.set(id, { metadata, key, text });
    return id;
  }

  /** An abandoned entry is removed, because it would take the room of a repair that was written. */
  async amend(id: EntryId, amendment: Amendment): Promise<void> {
    const { metadata, key, text: earlier } = this.stored.get(id) as Stored;
    const text = earlier + formatLine(amendment);
    await orRefuse(metadata, () =>
      storeKey(this.client, metadata, key, "abandoned" in amendment ? null : pack(text)),
    );
    this.stored.set(id, { metadata, key, text });
  }

  async close(): Promise<void> {}
}

function orRefuse<T>(secret: Metadata, write: () => Promise<T>): Promise<T> {
  return write().catch((error) => {
    if (!(error instanceof UserError)) throw error;
    const reason = error instanceof ApiError ? refusalOf(error) : error.message;
    throw new JournalError(
      `cannot write the journal in Secret ${idOf(secret)}, so no repair is started: ${reason}`,
    );
  });
}

/** The runs in a cluster's journal Secrets, as they were when they were read. */
export class JournalSecrets implements JournalStorage {
  private constructor(
    private readonly client: KubeClient,
    private readonly secrets: Secret[],
    private readonly writable: Resource[],
  ) {}

  /** An undefined namespace stands for all of them. `writable` are the kinds that a repair can have changed. */
  static async read(
    client: KubeClient,
    namespaces: (string | undefined)[],
    writable: Resource[],
  ): Promise<JournalSecrets> {
    const lists = namespaces.map((namespace) =>
      client.list(
        SECRET,
        { namespace, fieldSelector: `type=${SECRET_TYPE}` },
        { reduce: (one) => one, consistent: true },
      ),
    );
    return new JournalSecrets(
      client,
      (await Promise.all(lists)).flatMap(({ items }) => items),
      writable,
    );
  }

  runs(onDamage: (error: UserError, run: string) => void): Run[] {
    const parts = this.secrets.flatMap(({ metadata, data = {} }) =>
      Object.entries(data).flatMap(([key, packed]) => {
        const [, run] = ENTRY_KEY.exec(key) ?? [];
        try {
          return run ? this.partOf(run, metadata, packed) : [];
        } catch (error) {
          onDamage(
            new UserError(`cannot read the journal in Secret ${idOf(metadata)}: ${messageOf(error)}`),
            run ?? "",
          );
          return [];
        }
      }),
    );
    const runs = groupsOf(parts, ({ run }) => run).map((ofRun) => ({
      ...ofRun[0],
      entries: ofRun.flatMap(({ entries }) => entries).sort((a, b) => a.entry - b.entry),
    }));
    return newestFirst(runs);
  }

  undoMarkOf(run: string): UndoMark | undefined {
    const mark = this.secrets.map(({ data }) => data?.[`${run}.undone`]).find(Boolean);
    const [extent, at = ""] = fromBase64(mark ?? "")
      .toString()
      .split(" ");
    return mark ? { at, extent: extent === "wholly" ? "wholly" : "partly" } : undefined;
  }

  async markUndone(run: string, extent: UndoMark["extent"]): Promise<void> {
    const mark = toBase64(`${extent} ${new Date(this.client.transport.serverTime()).toISOString()}`);
    const holders = this.secrets.filter(({ data = {} }) =>
      Object.keys(data).some((key) => key.startsWith(run)),
    );
    await pLimit(CONCURRENCY).map(holders, ({ metadata }) =>
      storeKey(this.client, metadata, `${run}.undone`, mark),
    );
  }

  /** Whoever can write a Secret can write one of these, and must not get `undo` to write anywhere else. */
  private partOf(run: string, { namespace }: Metadata, packed: string): Run | [] {
    const part = parseRun(unpack(packed));
    const isOurs = (change: Change): boolean =>
      change.namespace === namespace &&
      this.writable.some((resource) => Bun.deepEquals(resource, change.resource));
    if (part?.entries.some(({ changes }) => !changes.every(isOurs)))
      throw new SyntaxError("it names an object that no repair in its namespace writes");
    return part ? { ...part, run } : [];
  }
}
