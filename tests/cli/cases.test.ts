import { describe } from "bun:test";
import { scratchFolder } from "../support/binary.ts";
import { testCases } from "../support/cases.ts";
import { recordedFleet } from "../support/recorded-fleet.ts";

describe.each(["safety", "verdicts", "advice", "daily", "printed-commands", "false-verdicts", "workloads"])(
  "%s",
  (folder) => testCases(folder),
);

describe.each(["plans", "masking", "preflight"])("%s", (folder) =>
  testCases(folder, { PATH: recordedFleet(scratchFolder()) }),
);
