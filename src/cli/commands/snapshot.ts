import { gapsOf } from "#analysis/diagnosis.ts";
import { survey } from "#engine/scan.ts";
import { formatSnapshot } from "#input/snapshot-file.ts";
import { type Command, defineCommand } from "../command.ts";
import { EXAMINE, OBSERVE } from "../options.ts";
import { Output } from "../output.ts";

export const snapshot: Command = defineCommand({
  name: "snapshot",
  words: "[TARGET...]",
  summary: "Write a file without secrets that gives the same findings offline",
  options: {
    ...EXAMINE,
    ...OBSERVE,
    "with-values": { type: "boolean", describe: "Keep the values; the file is then secret" },
  },
  examples: [
    ["snapshot > incident.json", "for a ticket"],
    ["snapshot -f dump.yaml > incident.json", "take the secrets out of a dump"],
  ],
  async run(args, host) {
    const diagnoses = await survey(args, host);
    const takenAt = diagnoses.length > 0 ? Math.max(...diagnoses.map(({ now }) => now)) : host.clock.now();
    host.out.write(formatSnapshot(diagnoses, takenAt, args["with-values"] === true));
    return new Output(args, host).exitCode(gapsOf(diagnoses), false);
  },
});
