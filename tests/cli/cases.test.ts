import { describe } from "bun:test";
import { testCases } from "../support/cases.ts";

describe.each(["verdicts", "advice"])("%s", (folder) => testCases(folder));
