/** A seeded stand-in for `Math.random`. */
export function seededRandom(seed: number) {
  let draws = 0;
  return () => Bun.hash.xxHash32(`${draws++}`, seed) / 2 ** 32;
}
