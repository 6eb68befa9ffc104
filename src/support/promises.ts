/** `Promise.all` that lets the others finish before it throws, so that no write is left in mid-air. */
export async function allFinished<T>(promises: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}
