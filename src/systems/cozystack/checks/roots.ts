/**
 * Follows what each object waits for, and groups the objects by the one at the end of their chain. In a cycle, every
 * member arrives at the one with the first name.
 */
export function byRoot<T>(troubled: Map<string, T>, waitsFor: (object: T) => string[]): Map<T, T[]> {
  const rootOf = (start: string): string => {
    const chain = [start];
    for (const id of chain) {
      const next = waitsFor(troubled.get(id) as T).find((other) => troubled.has(other));
      if (next === undefined) break;
      if (chain.includes(next)) return chain.slice(chain.indexOf(next)).sort()[0] as string;
      chain.push(next);
    }
    return chain.at(-1) as string;
  };
  const groups = Map.groupBy(troubled, ([id]) => troubled.get(rootOf(id)) as T);
  return new Map(Array.from(groups, ([root, members]) => [root, members.map(([, object]) => object)]));
}
