import { UserError } from "../support/errors.ts";

/** The server answered, with a failure. */
export class ApiError extends UserError {
  constructor(
    readonly status: number,
    message: string,
    /** From the `Retry-After` header, or a Status's `retryAfterSeconds`. */
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** No whole answer arrived, so a write may or may not have happened. */
export class NetworkError extends UserError {}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}
