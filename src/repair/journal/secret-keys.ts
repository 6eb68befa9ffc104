// Where an object's journal Secrets keep each entry, and which ones they drop when they are full.

import * as v from "valibot";
import type { KubeClient } from "#kube/client.ts";
import { hasStatus } from "#kube/errors.ts";
import { type Metadata, SECRET, type Secret } from "#kube/objects.ts";
import { UserError } from "#support/errors.ts";
import { patch } from "../write.ts";
import { Writer } from "../writer.ts";

export const SECRET_TYPE = "fleetdoctor/journal";
/** The API server allows no more. */
export const MAX_SECRET_BYTES: number = 1024 ** 2;
const MAX_KEYS = 20;
/** Even the largest entries then leave the last three repairs, beside one that a second watcher is about to abandon. */
const MAX_SECRETS = 4;
/** An entry grows a little when it is amended. */
const HEADROOM_BYTES = 4096;
const MAX_TRIES = 5;

/** Lists when each key was written. A key's name cannot tell, because a watcher's run lasts for months. */
const WRITTEN = "fleetdoctor/written-at";
const TIMES = v.pipe(v.string(), v.parseJson(), v.record(v.string(), v.number()));

const sizeOf = (value: string): number => Buffer.byteLength(value, "base64");

/**
 * Chooses the Secret for a new entry. An entry is recorded before its repair is known to win against another
 * watcher's, so a large one goes to a further Secret, and does not push out the repairs just before it.
 */
export async function placeFor(client: KubeClient, first: Metadata, value: string): Promise<Metadata> {
  const full: { metadata: Metadata; writtenAt: number }[] = [];
  for (let number = 1; number <= MAX_SECRETS; number++) {
    const metadata = { ...first, name: number === 1 ? first.name : `${first.name}-${number}` };
    const secret: Secret | undefined = await client.get(SECRET, metadata);
    const values = Object.values(secret?.data ?? {});
    const bytes = values.reduce((sum, one) => sum + sizeOf(one), sizeOf(value) + HEADROOM_BYTES);
    if (values.length === 0 || bytes <= MAX_SECRET_BYTES) return metadata;
    full.push({ metadata, writtenAt: Math.max(0, ...Object.values(timesIn(secret))) });
  }
  return full.reduce((oldest, one) => (one.writtenAt < oldest.writtenAt ? one : oldest)).metadata;
}

/** Sets one key, and drops the oldest ones to make room for it. Null removes the key. */
export async function storeKey(
  client: KubeClient,
  metadata: Metadata,
  key: string,
  value: string | null,
): Promise<void> {
  const writer = new Writer(client);
  for (let tries = 1; ; tries++) {
    const secret: Secret | undefined = await client.get(SECRET, metadata);
    if (secret && secret.type !== SECRET_TYPE) throw new UserError("another Secret has its name");
    if (!secret && value === null) return;
    const { data, annotations } = withKey(secret, key, value, client.transport.serverTime());
    const fresh = { metadata: { ...metadata, annotations }, type: SECRET_TYPE, data };
    try {
      await writer.send(
        secret
          ? patch(SECRET, secret, { metadata: { annotations }, data })
          : { verb: "create", resource: SECRET, object: fresh },
      );
      return;
    } catch (error) {
      if (!hasStatus(error, 404, 409) || tries === MAX_TRIES) throw error;
    }
  }
}

function withKey(
  secret: Secret | undefined,
  key: string,
  value: string | null,
  now: number,
): { data: Record<string, string | null>; annotations: Record<string, string> } {
  const known = timesIn(secret);
  const newestFirst = Object.entries(secret?.data ?? {})
    .filter(([other]) => other !== key)
    .sort(([a], [b]) => (known[b] ?? 0) - (known[a] ?? 0) || b.localeCompare(a, "en", { numeric: true }));
  const data: Record<string, string | null> = { [key]: value };
  const times: Record<string, number> = value === null ? {} : { [key]: known[key] ?? now };
  let bytes = sizeOf(value ?? "");
  for (const [age, [other, text]] of newestFirst.entries()) {
    bytes += sizeOf(text);
    if (value !== null && (bytes > MAX_SECRET_BYTES || age + 1 >= MAX_KEYS)) data[other] = null;
    else times[other] = known[other] ?? 0;
  }
  return { data, annotations: { [WRITTEN]: JSON.stringify(times) } };
}

function timesIn(secret: Secret | undefined): Record<string, number> {
  return v.parse(v.fallback(TIMES, {}), secret?.metadata.annotations?.[WRITTEN]);
}
