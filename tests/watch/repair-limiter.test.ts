import { expect, test } from "bun:test";
import { RepairLimiter } from "#engine/watch/repair-limiter.ts";
import { FakeClock } from "../controller/support.ts";

const MINUTE = 60_000;
const repairOf = (name: string, action = "restore") => ({
  object: { kind: "Secret", name },
  action: { name: action },
});

test("lets a burst of 20 repairs through, and then 10 a second", async () => {
  const clock = Object.assign(new FakeClock(), { time: MINUTE });
  const limiter = new RepairLimiter(clock);
  let started = 0;
  for (let index = 0; index < 100; index++)
    void limiter.pace(new AbortController().signal).then(() => started++);
  await clock.advance(0);
  expect(started).toBe(20);
  await clock.advance(3000);
  expect(started).toBe(50);
});

test("pauses for an object that keeps breaking, twice as long each time, and for no other", () => {
  const clock = new FakeClock();
  const limiter = new RepairLimiter(clock);
  const pauses = [1, 2].map(() => {
    for (let repairs = 0; repairs < 5; repairs++) limiter.note({ repair: repairOf("a"), outcome: "healed" });
    expect(limiter.veto(repairOf("b"))?.reason).toBeUndefined();
    const from = clock.time;
    while (limiter.veto(repairOf("a"))) clock.time += MINUTE;
    return (clock.time - from) / MINUTE;
  });
  expect(pauses).toEqual([10, 20]);
});

test("does not repeat a nudge that is unanswered, until its fault has gone", () => {
  const limiter = new RepairLimiter(new FakeClock());
  limiter.note({ repair: repairOf("a", "nudge"), outcome: "pending" });
  expect(limiter.veto(repairOf("a", "nudge"))?.reason).toContain("already sent");
  limiter.release("Secret a");
  expect(limiter.veto(repairOf("a", "nudge"))?.reason).toBeUndefined();
});
