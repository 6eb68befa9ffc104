// Each of these folders has dumps, and an expected.json with commands and what they must print.

import { describe } from "bun:test";
import { scratchFolder } from "../support/binary.ts";
import { testCases } from "../support/cases.ts";
import { recordedFleet } from "../support/recorded-fleet.ts";

describe.each([
  "repair-hazards",
  "object-verdicts",
  "managed-chart-cure",
  "accept-and-diff",
  "printed-commands",
  "false-alarms-and-all-clears",
  "workloads",
])("%s", (folder) => testCases(folder));

describe.each(["plans", "masking", "preflight"])("%s", (folder) =>
  testCases(folder, { PATH: recordedFleet(scratchFolder()) }),
);
