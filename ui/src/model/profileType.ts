// A profile type's id is name:sample type:sample unit:period type:period unit.
import { nanosIn } from "./units";

export const CPU_TYPE = "process_cpu:cpu:nanoseconds:cpu:nanoseconds";

export interface ProfileType {
  id: string;
  title: string;
  unit: string;
  /** Whether time per time is a number of processors kept busy. */
  cpu: boolean;
  /** Whether profiles are snapshots, which the server averages over time. */
  averaged: boolean;
}

/** As profile_type_is_in_use() has them. */
const IN_USE = /^(inuse_.*|live|goroutines?|goroutineleak|threadcreate|space|objects)$/;

const TITLES = new Map([
  ["process_cpu:cpu", "CPU time"],
  ["process_cpu:samples", "CPU samples"],
  ["wall:wall", "Wall time"],
  ["wall:samples", "Wall samples"],
  ["offcpu:offcpu", "Off-CPU time"],
  ["offcpu:waits", "Waits"],
  ["off_cpu:off_cpu", "Off-CPU time"],
  ["memory:alloc_space", "Allocated memory"],
  ["memory:alloc_objects", "Allocated objects"],
  ["memory:inuse_space", "Memory in use"],
  ["memory:inuse_objects", "Objects in use"],
  ["goroutine:goroutine", "Goroutines"],
  ["goroutine:goroutines", "Goroutines"],
  ["goroutines:goroutine", "Goroutines"],
  ["mutex:delay", "Mutex wait time"],
  ["mutex:contentions", "Mutex contentions"],
  ["block:delay", "Blocked time"],
  ["block:contentions", "Blocking events"],
]);

export function profileType(id: string): ProfileType {
  const [name = "", sampleType = "", unit = ""] = id.split(":");
  return {
    id,
    title: TITLES.get(`${name}:${sampleType}`) ?? `${name}: ${sampleType}`,
    unit,
    cpu: sampleType === "cpu" && nanosIn(unit) !== undefined,
    averaged: IN_USE.test(sampleType),
  };
}

/** A type's title, or its whole id where another of `ids` has the same title. */
export function distinctTitle(id: string, ids: readonly string[]): string {
  const { title } = profileType(id);
  return ids.some((other) => other !== id && profileType(other).title === title) ? id : title;
}

export function defaultType(ids: readonly string[]): string {
  if (ids.includes(CPU_TYPE)) return CPU_TYPE;
  // Time and bytes say more than the counts that come with them.
  return ids.find((id) => profileType(id).unit !== "count") ?? ids[0] ?? CPU_TYPE;
}
