// Public reports, restaged as dumps. The labels in expected.json are model-labelled.

import { expect, test } from "bun:test";
import { runHere } from "../support/in-process.ts";
import { fixture } from "../support/objects.ts";

const folder = fixture("reported-root-causes");
const REPORTS = Object.entries(await Bun.file(`${folder}/expected.json`).json());

test.each(REPORTS)(
  "%s gets its cause and its cure",
  async (file, { args, object, mentions, never, cure }) => {
    const words = ["-f", `${folder}/${file}`, ...args.map((arg) => arg.replace("=", `=${folder}/`))];
    const { findings, young = [] } = (await runHere([...words, "-ojson"])).json;
    const { stdout } = await runHere(words);
    const text = stdout.toLowerCase().replace(/\s+/g, " ");
    if (!object) return expect([...findings, ...young]).toEqual([]);
    expect([...findings, ...young].map((finding) => finding.object)).toContainEqual(
      expect.objectContaining(object),
    );
    for (const word of mentions) expect(text).toContain(word);
    for (const word of never) expect(stdout).not.toContain(word);
    expect(
      cure.filter((needed) => needed.every((word) => text.includes(word))),
      stdout,
    ).not.toBeEmpty();
  },
);
