/** Why an object is not done. Everything that depends on the cause is in its record. */
export type Cause = {
  name: string;
  /** The kinds that it is reported on. */
  object: string;
  summary: string;
  /** If not, its finding counts at once, and not only after `--stuck-after`. */
  canPassByItself: boolean;
  /** `until-commit-arrives` is for a cause that only keeps new commits away. */
  holdsBackWait: "always" | "until-commit-arrives" | "never";
  cure: string;
  /** Why no test has run the cure beside the real controller, if none has. */
  untested?: string;
};

/** Gives each record its key as its name. */
export function defineCauses<Name extends string>(
  records: Record<Name, Omit<Cause, "name">>,
): Record<Name, Cause> {
  const entries = Object.entries<Omit<Cause, "name">>(records);
  return Object.fromEntries(entries.map(([name, record]) => [name, { name, ...record }])) as Record<
    Name,
    Cause
  >;
}

/** As much of a cause as a wait needs. A finding without a cause has its code in that place. */
export type WaitCause = Pick<Cause, "name" | "holdsBackWait">;
