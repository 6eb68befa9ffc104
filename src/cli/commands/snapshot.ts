import { gapsOf, nowOf } from "#analysis/results.ts";
import { formatSnapshot } from "#input/snapshot-file.ts";
import { SYSTEM_OPTIONS } from "#systems/index.ts";
import { type Command, defineCommand } from "../command.ts";
import { DOWNSTREAM, OBSERVE, SCAN } from "../options.ts";
import { Output } from "../output.ts";
import { scanAsAsked } from "../scan-options.ts";

export const snapshot: Command = defineCommand({
  name: "snapshot",
  words: "[TARGET...]",
  summary: "Write a file without secrets that gives the same findings offline",
  options: {
    ...SCAN,
    ...DOWNSTREAM,
    ...OBSERVE,
    "with-values": {
      type: "boolean",
      describe: "Keep the values in the file, which you must then keep secret",
    },
  },
  rareFlags: Object.keys(SYSTEM_OPTIONS),
  examples: [
    ["snapshot > incident.json", "make a file for a ticket"],
    ["snapshot -f dump.yaml > incident.json", "take the secrets out of a dump"],
  ],
  async run(args, host) {
    // Whoever reads the snapshot decides what is accepted.
    const scans = await scanAsAsked({ ...args, accept: "" }, host);
    const takenAt = scans.length > 0 ? nowOf(scans) : host.clock.now();
    host.out.write(formatSnapshot(scans, takenAt, args["with-values"] === true));
    return new Output(args, host).exitCode(gapsOf(scans), false);
  },
});
