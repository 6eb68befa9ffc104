/** A failure with a cause that the user can act on. It is shown as its message alone, with exit code 2. */
export class UserError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
