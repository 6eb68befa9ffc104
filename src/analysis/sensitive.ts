/**
 * Holds secret material inside facts. JSON leaves it out, so it reaches no report, log or snapshot file.
 * Facts that were read back from a snapshot file therefore have `undefined` in its place.
 */
export class Sensitive<T> {
  readonly #contents: T;

  constructor(contents: T) {
    this.#contents = contents;
  }

  open(): T {
    return this.#contents;
  }

  toJSON(): undefined {
    return undefined;
  }
}

/** For building writes, which only ever happens with a live cluster behind the facts. */
export function reveal<T>(sensitive: Sensitive<T> | undefined): T {
  if (!sensitive) throw new Error("a repair needs live objects, and these facts came from a snapshot file");
  return sensitive.open();
}
