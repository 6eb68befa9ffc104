import { UserError } from "#support/errors.ts";

/** The server answered, with a failure. */
export class ApiError extends UserError {
  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterMs?: number,
    /** The object that the failure is about. A 404 without one came from a proxy or an unknown path. */
    readonly objectName?: string,
  ) {
    super(message);
  }
}

/** No whole answer arrived, so a write may or may not have happened. */
export class NetworkError extends UserError {
  constructor(
    message: string,
    /** The server was reached, and asking again may well succeed. */
    readonly isTransient: boolean = false,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** For `catch`: a failure with one of these statuses gives undefined. */
export function ignoring(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
  };
}

export function whyUnread(error: UserError): string {
  return hasStatus(error, 403)
    ? error.message.replace(/^(.* is forbidden: )?/, "forbidden: ")
    : error.message;
}

export function isTransient(error: unknown): boolean {
  return error instanceof NetworkError ? error.isTransient : hasStatus(error, 500, 502, 503, 504);
}

/** checkWait in client-go's rest/with_retry.go. The API server's own 429 always means "later". */
export function asksToRetry(error: unknown): boolean {
  return (
    error instanceof ApiError &&
    (error.status === 429 || (error.status >= 500 && error.retryAfterMs !== undefined))
  );
}
