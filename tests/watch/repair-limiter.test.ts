import { expect, test } from "bun:test";
import { Restraint } from "#engine/watch/repair-limiter.ts";
import { FakeClock } from "../controller/support.ts";

const MINUTE = 60_000;
const repairOf = (name: string, action = "restore") => ({
  object: { kind: "Secret", name },
  action: { name: action },
});

test("lets a burst of 20 repairs through, and then 10 a second", async () => {
  const clock = Object.assign(new FakeClock(), { time: MINUTE });
  const restraint = new Restraint(clock);
  let started = 0;
  for (let index = 0; index < 100; index++)
    void restraint.pace(new AbortController().signal).then(() => started++);
  await clock.advance(0);
  expect(started).toBe(20);
  await clock.advance(3000);
  expect(started).toBe(50);
});

test("pauses for an object that keeps breaking, twice as long each time, and for no other", () => {
  const clock = new FakeClock();
  const restraint = new Restraint(clock);
  const pauses = [1, 2].map(() => {
    for (let repairs = 0; repairs < 5; repairs++)
      restraint.note({ repair: repairOf("a"), outcome: "healed" });
    expect(restraint.veto(repairOf("b"))).toBeUndefined();
    const from = clock.time;
    while (restraint.veto(repairOf("a"))) clock.time += MINUTE;
    return (clock.time - from) / MINUTE;
  });
  expect(pauses).toEqual([10, 20]);
});

test("does not repeat a nudge that is unanswered, until its fault has gone", () => {
  const restraint = new Restraint(new FakeClock());
  restraint.note({ repair: repairOf("a", "nudge"), outcome: "pending" });
  expect(restraint.veto(repairOf("a", "nudge"))).toContain("already sent");
  restraint.release("Secret a");
  expect(restraint.veto(repairOf("a", "nudge"))).toBeUndefined();
});
