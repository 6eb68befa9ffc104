import { expect, test } from "bun:test";
import fc from "fast-check";
import { JsonSplitter } from "#encoding/json-splitter.ts";

const SEEDED = { seed: 1, numRuns: 300 };
const tricky = fc.string({ unit: fc.constantFrom(...'"\\{}[],: \né😀', "long".repeat(20)) });
const objects = fc.array(
  fc.dictionary(
    tricky,
    fc.oneof(tricky, fc.integer(), fc.array(fc.dictionary(tricky, tricky), { maxLength: 2 })),
    { noNullPrototype: true },
  ),
);
const chunkSizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 400 })), {
  minLength: 1,
});

function split(
  text: string | Buffer,
  depth: number,
  sizes = [Number.POSITIVE_INFINITY],
  takesShortcuts = false,
) {
  const items = [];
  const splitter = new JsonSplitter(depth, (item) => items.push(item), takesShortcuts, 0);
  const bytes = Buffer.from(text);
  for (let at = 0, turn = 0; at < bytes.length; at += sizes[turn++ % sizes.length]) {
    splitter.push(bytes.subarray(at, at + sizes[turn % sizes.length]));
  }
  return { items, rest: splitter.end() };
}

test("watch events come out whole, wherever the chunks are cut", () => {
  const holds = (events, sizes) => {
    const stream = events.map((event) => `${JSON.stringify(event)}\n`).join("");
    expect(split(stream, 0, sizes)).toEqual({ items: events, rest: "" });
  };
  fc.assert(fc.property(objects, chunkSizes, holds), SEEDED);
});

test("a list gives its items and keeps its metadata, wherever the chunks are cut", () => {
  const holds = (items, sizes, token) => {
    const result = split(JSON.stringify({ items, metadata: { continue: token } }), 2, sizes);
    expect(result.items).toEqual(items);
    expect(JSON.parse(result.rest).metadata.continue).toBe(token);
  };
  fc.assert(fc.property(objects, chunkSizes, tricky, holds), SEEDED);
});

test("shortcuts give the same items, even where objects hold what looks like the start of one", () => {
  const object = fc.record(
    {
      metadata: fc.record({ name: tricky }),
      nested: fc.array(fc.constant({ metadata: {} }), { maxLength: 2 }),
    },
    { noNullPrototype: true },
  );
  const holds = (items, sizes) => {
    const result = split(JSON.stringify({ items, metadata: { resourceVersion: "7" } }), 2, sizes, true);
    expect([result.items, JSON.parse(result.rest).metadata]).toEqual([items, { resourceVersion: "7" }]);
  };
  fc.assert(fc.property(fc.array(object, { size: "medium" }), chunkSizes, holds), SEEDED);
});

test("shortcuts give the same items wherever one cut falls, as between two items", () => {
  const items = ["a", ",", '},{"metadata":{', "d", "e"].map((name) => ({
    metadata: { name },
    ports: [1, 2],
  }));
  const list = { items, metadata: { resourceVersion: "7", continue: "," } };
  const text = JSON.stringify(list);
  for (let cut = 1; cut < text.length; cut++) {
    const result = split(text, 2, [cut, text.length], true);
    expect([result.items, JSON.parse(result.rest).metadata]).toEqual([items, list.metadata]);
  }
});

test("a long list gives the same items in batches, also where a batch has text that is not ASCII", () => {
  const items = Array.from({ length: 3000 }, (_, index) => ({
    metadata: { name: `item-${index}` },
    data: (index % 1000 === 500 ? "é😀" : `${index}\n`).repeat(100),
  }));
  const bytes = Buffer.from(JSON.stringify({ items, metadata: { resourceVersion: "7" } }));
  const found = [];
  const splitter = new JsonSplitter(2, (item) => found.push(item), true);
  for (let at = 0; at < bytes.length; at += 4093) splitter.push(bytes.subarray(at, at + 4093));
  expect([JSON.parse(splitter.end()).metadata, found]).toEqual([{ resourceVersion: "7" }, items]);
});

test("a list that is cut off at any byte is an error", () => {
  const list = Buffer.from(JSON.stringify({ items: [{ a: '"}]}' }, { b: [1, "é"] }], metadata: {} }));
  for (let length = 1; length < list.length; length++)
    expect(() => split(list.subarray(0, length), 2)).toThrow("ends in the middle");
});

test("an integer above 2^53 keeps its digits, even across chunks", () => {
  expect(JSON.stringify(split('{"weight":9007199254740993,"x":0.5}', 0, [3]).items)).toBe(
    '[{"weight":9007199254740993,"x":0.5}]',
  );
});

test("a syntax error does not quote the input", () => {
  expect(() => split('{"password":hunter2}', 0)).toThrow(/^the JSON has a syntax error$/);
});
