import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { DocumentSplitter } from "./split/index.ts";
import type { Piece } from "./split/piece.ts";

/** What kubectl and helm write to standard error, their header, and a pasted prompt, code fence or note. */
const NOISE =
  /^(Warning: |WARNING: |[IWE]\d{4} \d\d:\d\d:\d\d|Error from server|error: |No resources found|(USER-SUPPLIED|COMPUTED) VALUES:\s*$|```\w*\s*$|\/\/ )/;

/** What Helm prints while `fleet apply` fetches a chart's dependencies: pkg/downloader/manager.go in Helm's source. */
const HELM_PROGRESS =
  /^(Getting updates for unmanaged|Hang tight while|\.\.\.(Successfully got|Unable to get) an update|Update Complete\.|Saving \d+ charts|Downloading \S+ from repo|Already downloaded \S+ from repo|Deleting outdated charts|Dependency \S+ did not declare|Pulled: \S+$|Digest: sha256:)/;

/** Such as `$`, `root@host:~#`, `[me@host dir]$`, `node:~ #` or `PS C:\>`. None can be a YAML key with its value. */
const PROMPT =
  /(?:\(\S{1,64}\) )?(?:\[?[\w.-]{1,64}@[\w.-]{1,253}[^$#%>"']{0,200}|PS [^>]{1,200}|[\w~/.:\\-]{0,200}(?<!:) ?)[$#%>❯]/;
const COMMAND =
  /(?:(?:sudo|k3s|\w{1,64}=\S{0,300}) ){0,5}(?:[\w~/.-]{0,200}\/)?(?:kubectl|helm|k|oc|cat|fleet) /;
/** A command after a prompt, or after oh-my-zsh's arrow; a bare kubectl get; and the prompt that follows the output. */
const PASTED = new RegExp(
  `^(?!- )(?:${PROMPT.source}(?: ?${COMMAND.source}|\\s*$)|➜ .{0,200} ${COMMAND.source}|kubectl get )`,
);

export type DocumentHandlers = {
  onPiece(piece: Piece): void;
  /** Returns whether to drop the line. `error: …` can also be a line of YAML. */
  onNoise(line: string): boolean;
};

/** Throws a `SyntaxError` that names the cause and quotes nothing. The first chunk must hold any byte-order mark. */
export async function readDocuments(
  chunks: AsyncIterable<Buffer> | Buffer[],
  { onPiece, onNoise }: DocumentHandlers,
): Promise<void> {
  const splitter = new DocumentSplitter(
    onPiece,
    (line) => (NOISE.test(line) || HELM_PROGRESS.test(line) || PASTED.test(line)) && onNoise(line),
  );
  let decoder: TextDecoder | undefined;
  const decode = (chunk?: Buffer): string => {
    decoder ??= new TextDecoder(((chunk && getBOMEncoding(chunk)) ?? "utf-8") as Bun.Encoding, {
      fatal: true,
    });
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      throw new SyntaxError("it is neither UTF-8 nor UTF-16 text");
    }
  };
  for await (const chunk of chunks) splitter.push(decode(chunk));
  splitter.push(decode());
  splitter.end();
}
