import { describe } from "bun:test";
import { testCases } from "../support/cases.ts";

describe("verdicts", () => testCases("verdicts"));
