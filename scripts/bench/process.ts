// What Linux says of a running process.

import { readFileSync } from "node:fs";

const TICKS_PER_SECOND = 100;

export function cpuSecondsOf(pid: number): number {
  const [user, system] =
    readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ").slice(11, 13) ?? [];
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
}

export function megabytesOf(pid: number, field: "VmRSS" | "VmHWM"): number {
  return (
    Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024
  );
}
