import { basename } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { isMap } from "#encoding/json.ts";
import type { Host } from "#host.ts";
import { type KubeObject, SECRET } from "#kube/objects.ts";
import { compactor } from "#store/compact.ts";
import { logObject } from "#store/dump-reader.ts";
import type { Gap, Source } from "#store/source.ts";
import { messageOf, UserError } from "#support/errors.ts";
import { count, someOf } from "#support/words.ts";
import type { InputFile } from "./archives.ts";
import { byCluster, type Dump } from "./clusters.ts";
import { readDocuments } from "./documents.ts";
import type { FailedList } from "./failed-lists.ts";
import { failureOfKubectl, failureOfSupportBundle } from "./failed-lists.ts";
import { describeArgument, inputFiles, MAX_INPUT_MIB } from "./files.ts";
import { NotAnObjectError, ObjectFinder } from "./objects.ts";
import type { State } from "./series.ts";
import { newestState } from "./series.ts";
import { shapeChecker } from "./shapes.ts";
import { isSnapshotFile, type SnapshotFile } from "./snapshot-file.ts";
import type { Piece } from "./split/piece.ts";
import { captureTimeIn, ERROR_LOG, isInSupportBundle, machineryLogAt, tailOf } from "./support-bundle.ts";

/** A member with such a name is meant for us: it has a YAML or JSON ending, or comes from `fleet dump`. */
const MEANT_FOR_US = /\.(json|ya?ml)(\.gz)?$|^(?!metrics_)[a-z]+s_[a-z\d-]*_/i;
/** rancher/backup-restore-operator names its folders `PLURAL.GROUP#VERSION`. */
const IN_BACKUP = /(^|[/\\])[a-z]+\.[a-z\d.-]*#v\w+[/\\]/;

export type Input = State & {
  failedLists: FailedList[];
  snapshots: { path: string; document: SnapshotFile }[];
  gaps: Gap[];
  /** A support bundle's own time. */
  takenAt?: number;
  /** It has a backup, which holds only the Secrets that its filters chose. */
  hasOnlySomeSecrets?: boolean;
};

/** The input of one cluster among several. `file` names the files or the folder that it came from. */
export type ClusterInput = Input & { file?: string };

export type InputOptions = {
  /** The objects are checked against these, and only what they read is kept. Without them all is kept. */
  sources?: Source[];
  warn?(message: string): void;
};

/** Everything that the `-f` arguments hold, in their order. They must be of one cluster. */
export async function readInput(paths: string[], host: Host, options: InputOptions = {}): Promise<Input> {
  return onlyCluster(await readClusters(paths, host, options));
}

export function onlyCluster<T extends { file?: string }>(clusters: T[]): T {
  const files = [...new Set(clusters.map(({ file }) => file ?? ""))];
  if (files.length > 1)
    throw new UserError(
      `the input holds ${files.length} clusters, whose objects have the same names but other UIDs: ${someOf(files)}. Give one at a time; only diagnose and status take several`,
    );
  return clusters[0] as T;
}

/** Returns one input for each cluster whose dumps the `-f` arguments hold, and never none. */
export async function readClusters(
  paths: string[],
  host: Host,
  { sources, warn }: InputOptions = {},
): Promise<ClusterInput[]> {
  const [requireShape, compact] = [shapeChecker(sources ?? []), sources && compactor(sources)];
  const reader = new InputReader(host, (object) => {
    requireShape(object);
    return compact?.(object) ?? object;
  });
  for (const path of paths) await reader.read(path, MAX_INPUT_MIB, warn);
  const input = reader.finish();
  if (input.snapshots.length > 0 && input.objects.length > 0)
    throw new UserError("a fleetdoctor snapshot cannot be combined with plain dumps; give one or the other");
  const clusters = byCluster(reader.dumps);
  return clusters.map(({ name, dumps }) => ({
    ...input,
    ...newestState(dumps.map(({ objects }) => objects)),
    takenAt: dumps.findLast(({ takenAt }) => takenAt)?.takenAt,
    file: clusters.length > 1 ? name : undefined,
  }));
}

export class InputReader {
  private readonly input: Input = {
    objects: [],
    replaced: [],
    alternatives: [],
    snapshots: [],
    gaps: [],
    failedLists: [],
  };
  /** The objects, by the file or the List that they came in. */
  readonly dumps: Dump[] = [];
  /** How many objects the dumps hold so far. */
  private dumped = 0;
  private readonly skipped: string[] = [];

  constructor(
    private readonly host: Host,
    /** What to keep of an object, if anything. */
    private readonly reduce: (object: KubeObject) => KubeObject | undefined,
    /** Given the chance to read a file itself. It returns the file, or another in its place, if it does not. */
    private readonly intercept?: (file: InputFile) => Promise<InputFile | undefined>,
  ) {}

  async read(
    argument: string,
    limitMib: number,
    warn: (message: string) => void = (): void => {},
  ): Promise<void> {
    let [path, documents] = [describeArgument(argument), 0];
    try {
      for await (const found of inputFiles(argument, this.host, { limitMib, warn })) {
        path = found.path;
        const file = this.intercept ? await this.intercept(found) : found;
        documents += file ? await this.addFile(file) : 1;
        path = describeArgument(argument);
      }
    } catch (error) {
      const isOfInput =
        error instanceof SyntaxError || error instanceof UserError || Object.hasOwn(error as object, "errno");
      throw isOfInput ? new UserError(`cannot read ${path}: ${messageOf(error)}`) : error;
    }
    if (documents === 0) throw new UserError(`${path} holds no JSON or YAML document`);
  }

  finish(): Input {
    const { input, skipped } = this;
    const what =
      skipped.length === 1
        ? skipped.join()
        : `${count(skipped.length, "file")}: ${someOf(skipped.map((path) => basename(path)))}`;
    if (skipped.length > 0) this.noteGap(what, "skipped: no Kubernetes objects");
    return input;
  }

  /** Returns how many documents the file had. */
  private async addFile({ path, isMember, chunks }: InputFile): Promise<number> {
    if (chunks && basename(path) === ERROR_LOG) return this.addErrorLog(chunks);
    const { input } = this;
    const log = machineryLogAt(path);
    if (chunks && log) {
      input.objects.push(logObject(log, await tailOf(chunks)));
      this.endDump(path);
      return 0;
    }
    const before = input.objects.length;
    const finder = new ObjectFinder(path, (object) => this.addObject(object, path));
    let documents = 0;
    const onPiece = (piece: Piece): void => {
      documents++;
      this.addPiece(piece, path, finder);
    };
    const onNoise = (line: string): boolean => {
      if (/^error/i.test(line)) this.noteFailure(failureOfKubectl(line, path));
      return true;
    };
    try {
      if (chunks) await readDocuments(chunks, { onPiece, onNoise });
      else this.skipped.push(path);
      this.endDump(path);
      return documents;
    } catch (error) {
      // A file of ours that breaks off must not pass for one of someone else's.
      if (!(error instanceof SyntaxError) || !isMember || input.objects.length > before) throw error;
      if (MEANT_FOR_US.test(basename(path)) && !(error instanceof NotAnObjectError)) throw error;
      this.skipped.push(path);
      return 0;
    }
  }

  private async addErrorLog(chunks: AsyncIterable<Buffer>): Promise<number> {
    for await (const line of createInterface({ input: Readable.from(chunks) }))
      this.noteFailure(failureOfSupportBundle(line));
    return 0;
  }

  private addPiece(piece: Piece, path: string, finder: ObjectFinder): void {
    const { input, host } = this;
    const { document } = piece;
    const takenAt = captureTimeIn(document);
    if (isSnapshotFile(document)) input.snapshots.push({ path, document });
    else if (takenAt) this.dumps.push({ path, objects: [], takenAt });
    else if (typeof document === "string" && IN_BACKUP.test(path))
      this.noteGap("part of the backup", "encrypted");
    else finder.add(piece);
    if (isMap(document) && "items" in document && !piece.isPartial) this.endDump(path);
    host.collectGarbage();
  }

  private endDump(path: string): void {
    const objects = this.input.objects.slice(this.dumped);
    this.dumped += objects.length;
    if (objects.length > 0) this.dumps.push({ path, objects });
  }

  private addObject(object: KubeObject, path: string): void {
    const isSecret = object.kind === SECRET.kind;
    // The few that a support bundle has are cut down to some of their keys.
    if (isSecret && isInSupportBundle(path)) return;
    if (isSecret && IN_BACKUP.test(path)) this.input.hasOnlySomeSecrets = true;
    const kept = this.reduce(object);
    if (kept) this.input.objects.push(kept);
  }

  private noteFailure(failure: FailedList | undefined): void {
    const { failedLists } = this.input;
    if (failure && !failedLists.some(({ plural }) => plural === failure.plural)) failedLists.push(failure);
  }

  private noteGap(what: string, reason: string): void {
    const { gaps } = this.input;
    if (gaps.at(-1)?.what !== what) gaps.push({ what, cause: "omitted", reason, essential: false });
  }
}
