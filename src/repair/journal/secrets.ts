// The journal in the cluster, for a watcher whose Pod has no disk that lasts. Each repaired object has one Secret
// in its own namespace, so whoever can read the journal can read the values already.

import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import pLimit from "p-limit";
import type { SecretData } from "#analysis/values-provider.ts";
import { fromBase64, sha256, toBase64 } from "#encoding/digest.ts";
import type { Right } from "#kube/access.ts";
import type { KubeClient } from "#kube/client.ts";
import { CONCURRENCY } from "#kube/client.ts";
import { ApiError, hasStatus } from "#kube/errors.ts";
import type { ClusterIdentity } from "#kube/identity.ts";
import type { Metadata, Resource, Secret } from "#kube/objects.ts";
import { describeRef, idOf, SECRET } from "#kube/objects.ts";
import { groupsOf } from "#support/collections.ts";
import { messageOf, UserError } from "#support/errors.ts";
import { refusalOf } from "../executor.ts";
import { patch } from "../write.ts";
import { Writer } from "../writer.ts";
import type { Change } from "./change.ts";
import type { Amendment, Entry, Header, Run } from "./format.ts";
import { formatLine, newHeader, parseRun, RUN_NAME } from "./format.ts";
import type { EntryId, Journal, JournalStorage, UndoMark } from "./journal.ts";
import { JournalError, newestFirst } from "./journal.ts";

const SECRET_TYPE = "fleetdoctor/journal";
/** One key for each entry, which holds its run's header too, and one for each run that was undone. */
const ENTRY_KEY = new RegExp(`^(${RUN_NAME})\\.\\d+\\.jsonl\\.br$`);
const MAX_KEYS = 20;
/** What the API server allows. */
const MAX_SECRET_BYTES: number = 1024 ** 2;
const MAX_UNPACKED_BYTES: number = 16 * 1024 ** 2;
const MAX_TRIES = 5;

export const JOURNAL_RIGHT: Right = { resource: SECRET, verbs: ["get", "create", "patch"] };

/** An entry holds the same values up to four times, which Brotli's long window stores once. */
function pack(text: string): string {
  return brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_QUALITY]: 5 } }).toString("base64");
}

function unpack(packed: string): string {
  return brotliDecompressSync(fromBase64(packed), { maxOutputLength: MAX_UNPACKED_BYTES }).toString();
}

/** Sets one key, and drops the oldest ones to make room for it. */
async function storeKey(client: KubeClient, metadata: Metadata, key: string, value: string): Promise<void> {
  const writer = new Writer(client);
  for (let tries = 1; ; tries++) {
    const secret: Secret | undefined = await client.get(SECRET, metadata);
    const fresh: Secret = { metadata, type: SECRET_TYPE, data: { [key]: value } };
    if (secret && secret.type !== SECRET_TYPE) throw new UserError("another Secret has its name");
    try {
      const data = { ...droppedFor(secret?.data ?? {}, key, value), [key]: value };
      await writer.send(
        secret ? patch(SECRET, secret, { data }) : { verb: "create", resource: SECRET, object: fresh },
      );
      return;
    } catch (error) {
      if (!hasStatus(error, 404, 409) || tries === MAX_TRIES) throw error;
    }
  }
}

function droppedFor(data: SecretData, key: string, value: string): Record<string, null> {
  let bytes = Buffer.byteLength(value, "base64");
  const others = Object.entries(data).filter(([other]) => other !== key);
  const dropped = others
    .sort(([a], [b]) => b.localeCompare(a, "en", { numeric: true }))
    .filter(([, text], age) => {
      bytes += Buffer.byteLength(text, "base64");
      return bytes > MAX_SECRET_BYTES || age + 1 >= MAX_KEYS;
    });
  return Object.fromEntries(dropped.map(([other]) => [other, null]));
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
    await this.store(id, {
      metadata: metadataFor(entry),
      key,
      text: formatLine(this.header) + formatLine(entry),
    });
    return id;
  }

  async amend(id: EntryId, amendment: Amendment): Promise<void> {
    const stored = this.stored.get(id) as Stored;
    await this.store(id, { ...stored, text: stored.text + formatLine(amendment) });
  }

  async close(): Promise<void> {}

  private async store(id: EntryId, stored: Stored): Promise<void> {
    const { metadata, key, text } = stored;
    const packed = pack(text);
    const failure = (reason: string): JournalError =>
      new JournalError(
        `cannot write the journal in Secret ${idOf(metadata)}, so no repair is started: ${reason}`,
      );
    if (Buffer.byteLength(packed, "base64") > MAX_SECRET_BYTES)
      throw failure("the old and the new values do not fit into one Secret; run heal by hand");
    await storeKey(this.client, metadata, key, packed).catch((error) => {
      throw error instanceof UserError
        ? failure(error instanceof ApiError ? refusalOf(error) : error.message)
        : error;
    });
    this.stored.set(id, stored);
  }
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
