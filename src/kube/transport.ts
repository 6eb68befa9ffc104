import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest, type RequestOptions } from "node:https";
import { pipeline, type Readable, Transform } from "node:stream";
import { finished } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import type { V1Status } from "@kubernetes/client-node";
import { BATCH_BYTES } from "#encoding/json-splitter.ts";
import type { Clock } from "#support/clock.ts";
import { SECOND } from "#support/duration.ts";
import { messageOf } from "#support/errors.ts";
import type { Connection } from "./connection.ts";
import { RANCHER_PATH } from "./connection.ts";
import { ApiError, asksToRetry, NetworkError } from "./errors.ts";

export type Request = {
  method: "GET" | "POST" | "PATCH" | "DELETE";
  path: string;
  body?: unknown;
  accept?: string;
  /** The default is JSON, and for a patch a JSON merge patch. */
  contentType?: string;
  /** A watch: exempt from `--request-timeout`, and it does its own retrying. */
  longRunning?: boolean;
  /** Instead of the connection's own. */
  timeoutMs?: number;
  signal?: AbortSignal;
};

/** As in client-go. */
const MAX_RETRIES = 10;
/** The server ends any request but a watch after 60 s, so a longer silence means that the path is dead. */
const SILENCE_LIMIT_MS: number = 90 * SECOND;

const SCOPED_TOKEN =
  ". Rancher refuses a token that has expired, or is scoped to another cluster: use an API key with No Scope, or that cluster's own kubeconfig";

const LOOPBACK = /^https?:\/\/(localhost|127(\.\d+){3}|\[::1\])([:/]|$)/;
const NEARBY_MS = 10;

/** Sends single requests, with what kubectl does beneath each: renewal on 401, and obeying `Retry-After`. */
export class Transport {
  private skewMs = 0;
  private quickestAnswerMs: number = Infinity;

  constructor(
    readonly connection: Connection,
    readonly clock: Clock,
  ) {}

  /** The server's time. Ages are counted on its clock, so that a laptop's wrong one raises no alarm. */
  serverTime(): number {
    return this.clock.now() + this.skewMs;
  }

  /** Yields the body of a successful answer. Throws `ApiError` or `NetworkError` otherwise. */
  async *stream(request: Request): AsyncGenerator<Buffer> {
    const body = await this.open(request);
    try {
      yield* body;
    } catch (error) {
      throw this.brokenOff(error);
    }
  }

  /** As `stream`, without a promise and a copy for each piece. A long list comes in a hundred thousand. */
  async receive(request: Request, onPiece: (piece: Buffer) => void): Promise<void> {
    const body = await this.open(request);
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    body.on("data", (piece: Buffer) => {
      try {
        onPiece(piece);
      } catch (error) {
        reject(error);
        body.destroy();
      }
    });
    finished(body).then(resolve, (error) => reject(this.brokenOff(error)));
    return promise;
  }

  async json<T>(request: Request): Promise<T> {
    const chunks = await Array.fromAsync(this.stream(request));
    try {
      return JSON.parse(Buffer.concat(chunks).toString());
    } catch {
      throw this.malformed();
    }
  }

  private brokenOff(error: unknown): NetworkError {
    return new NetworkError(`the answer from ${this.connection.server} broke off: ${messageOf(error)}`, true);
  }

  malformed(): NetworkError {
    return new NetworkError(
      `the answer from ${this.connection.server} is cut short, or is not Kubernetes JSON`,
      true,
    );
  }

  private async open(request: Request): Promise<Readable> {
    const endsAt = this.clock.now() + (this.timeoutOf(request) || Infinity);
    let serverError: ApiError | undefined;
    for (let retries = 0; ; retries++) {
      const answer = await this.authenticated(request);
      if (!(answer instanceof ApiError)) return answer;
      // A write that got a 5xx may have landed all the same, and then conflicts with itself.
      if (serverError && request.method !== "GET" && [404, 409].includes(answer.status)) throw serverError;
      if (answer.status >= 500) serverError = answer;
      const mayRetry = asksToRetry(answer) && !request.longRunning && retries < MAX_RETRIES;
      if (!mayRetry || !(await this.waitToRetry(answer, request, endsAt))) throw answer;
    }
  }

  /** False if there is no time for that. As in client-go, a request's timeout covers its retries too. */
  private async waitToRetry(
    { retryAfterMs = SECOND }: ApiError,
    { signal }: Request,
    endsAt: number,
  ): Promise<boolean> {
    if (this.clock.now() + retryAfterMs > endsAt) return false;
    await this.clock.sleep(retryAfterMs, signal);
    return !this.connection.deadline?.aborted;
  }

  /** 0 for none. */
  private timeoutOf({ longRunning, timeoutMs = this.connection.timeoutMs }: Request): number {
    return longRunning ? 0 : timeoutMs;
  }

  private async authenticated(request: Request, mayRenew: boolean = true): Promise<Readable | ApiError> {
    const options = await this.connection.requestOptions();
    const sentAt = this.clock.now();
    const response = await this.exchange(request, options);
    this.quickestAnswerMs = Math.min(this.quickestAnswerMs, this.clock.now() - sentAt);
    this.noteDate(response);
    if ((response.statusCode ?? 0) < 300) return decoded(response);
    const error = await this.errorOf(response);
    const canRenew = error.status === 401 && mayRenew && this.connection.refused(options);
    return canRenew ? this.authenticated(request, false) : error;
  }

  private exchange(request: Request, options: RequestOptions): Promise<IncomingMessage> {
    const { server, deadline } = this.connection;
    const signal = AbortSignal.any([request.signal ?? [], deadline ?? []].flat());
    const send = server.startsWith("https:") ? httpsRequest : httpRequest;
    // With a string for a body, the headers are encoded along with it, which garbles a non-ASCII `--as`.
    const body = request.body === undefined ? undefined : Buffer.from(JSON.stringify(request.body));
    const headers = { ...options.headers, ...this.headersFor(request, body) };
    return new Promise((resolve, reject) => {
      let incoming: IncomingMessage | undefined;
      const outgoing = send(server + request.path, { ...options, method: request.method, headers });
      const giveUp = (why: string): void => {
        reject(new NetworkError(`cannot reach ${server}: ${why}`));
        incoming?.destroy(new Error(why));
        outgoing.destroy();
      };
      const cancel = (): void =>
        giveUp(deadline?.aborted ? "no answer within --timeout" : "the request was cancelled");
      const limitMs = this.timeoutOf(request);
      const timer = limitMs > 0 ? setTimeout(giveUp, limitMs, "timed out (--request-timeout)") : undefined;
      if (!request.longRunning) outgoing.setTimeout(SILENCE_LIMIT_MS, () => giveUp("it has gone silent"));
      signal.addEventListener("abort", cancel);
      const release = (): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", cancel);
      };
      outgoing.on("response", (response) => {
        incoming = response.on("close", release);
        resolve(response);
      });
      outgoing.on("error", (error: NodeJS.ErrnoException) => {
        release();
        const wasDropped = error.code === "ECONNRESET" || error.code === "EPIPE";
        reject(new NetworkError(`cannot reach ${server}: ${error.message || error.code}`, wasDropped));
      });
      if (signal.aborted) cancel();
      else outgoing.end(body);
    });
  }

  private headersFor(request: Request, body: Buffer | undefined): Record<string, string> {
    return {
      accept: request.accept ?? "application/json",
      "user-agent": "kubectl-fleetdoctor",
      ...(this.isWorthCompressing() && !request.longRunning && { "accept-encoding": "gzip" }),
      ...(body !== undefined && {
        "content-type":
          request.contentType ??
          (request.method === "PATCH" ? "application/merge-patch+json" : "application/json"),
        "content-length": String(body.length),
      }),
    };
  }

  /** On this very machine, packing costs more than it saves. A tunnel is on loopback too, but slow to answer. */
  private isWorthCompressing(): boolean {
    const { compresses, server } = this.connection;
    return compresses && !(LOOPBACK.test(server) && this.quickestAnswerMs < NEARBY_MS);
  }

  private noteDate(response: IncomingMessage): void {
    const skewMs = Date.parse(response.headers.date ?? "") - this.clock.now();
    // The header has whole seconds and arrives late, so a small difference is no skew.
    if (!Number.isNaN(skewMs)) this.skewMs = Math.abs(skewMs) > 5 * SECOND ? skewMs : 0;
  }

  private async errorOf(response: IncomingMessage): Promise<ApiError> {
    const code = response.statusCode ?? 0;
    const status: V1Status | null = await Array.fromAsync<Buffer>(decoded(response))
      .then((chunks) => JSON.parse(Buffer.concat(chunks).toString()))
      .catch(() => null);
    const retryAfter = Number(response.headers["retry-after"] ?? Number.NaN);
    const message =
      code === 401
        ? `${this.connection.server} refused the credentials (401 Unauthorized)${RANCHER_PATH.test(this.connection.server) ? SCOPED_TOKEN : ""}`
        : (status?.message ?? `${this.connection.server} answered ${code} ${response.statusMessage}`);
    return new ApiError(
      code,
      message,
      retryAfter >= 0 ? retryAfter * SECOND : undefined,
      status?.details?.name,
    );
  }
}

function decoded(response: IncomingMessage): Readable {
  // An error reaches whoever reads the result, so the callback has nothing to do.
  return response.headers["content-encoding"] === "gzip"
    ? pipeline(response, batcher(), createGunzip({ chunkSize: BATCH_BYTES }), () => {})
    : response;
}

/** The server flushes every few kilobytes, and each piece would cost zlib a trip to another thread. */
function batcher(): Transform {
  const pieces: Buffer[] = [];
  let size = 0;
  const take = (): Buffer => {
    size = 0;
    return Buffer.concat(pieces.splice(0));
  };
  return new Transform({
    transform(piece: Buffer, _encoding, done): void {
      pieces.push(piece);
      size += piece.length;
      done(null, size >= BATCH_BYTES ? take() : undefined);
    },
    flush: (done): void => done(null, take()),
  });
}
