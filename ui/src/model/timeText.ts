// Times as people read and type them, in the browser's time zone.
import { DAY, HOUR, type Interval, MINUTE, SECOND, type TimeRange } from "./time";
import { countOf } from "./units";

const UNITS = [
  { size: DAY, letter: "d", noun: "day" },
  { size: HOUR, letter: "h", noun: "hour" },
  { size: MINUTE, letter: "m", noun: "minute" },
  { size: SECOND, letter: "s", noun: "second" },
] as const;

function unitOf(duration: number) {
  return UNITS.find(({ size }) => duration % size === 0) ?? UNITS[3];
}

/** Such as "30m". */
export function formatDuration(duration: number): string {
  const { size, letter } = unitOf(duration);
  return `${duration / size}${letter}`;
}

export function parseDuration(text: string): number | undefined {
  const [, count, letter] = /^([1-9]\d{0,5})([dhms])$/.exec(text) ?? [];
  const unit = UNITS.find((candidate) => candidate.letter === letter);
  return unit && Number(count) * unit.size;
}

/** Such as "30 minutes". */
export function describeDuration(duration: number): string {
  const { size, noun } = unitOf(duration);
  return countOf(duration / size, noun);
}

const pad = (number: number, digits = 2) => String(number).padStart(digits, "0");

export function formatClock(time: number, withSeconds = true): string {
  const date = new Date(time);
  const parts = [date.getHours(), date.getMinutes(), ...(withSeconds ? [date.getSeconds()] : [])];
  return parts.map((part) => pad(part)).join(":");
}

/** The year is left out while it is the present one. */
export function formatDay(time: number): string {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString("en", { year, month: "short", day: "numeric" });
}

export function formatTime(time: number): string {
  return `${formatDay(time)}, ${formatClock(time)}`;
}

export function describeInterval({ from, until }: Interval): string {
  const sameDay = formatDay(from) === formatDay(until);
  return `${formatTime(from)} – ${sameDay ? formatClock(until) : formatTime(until)}`;
}

export function describeRange(range: TimeRange): string {
  if (!("last" in range)) return describeInterval(range);
  return `Last ${describeDuration(range.last).replace(/^1 /, "")}`;
}

/** The value of an <input type="datetime-local">. Date.parse() reads it back. */
export function toInputValue(time: number): string {
  const date = new Date(time);
  const day = [pad(date.getFullYear(), 4), pad(date.getMonth() + 1), pad(date.getDate())];
  return `${day.join("-")}T${formatClock(time)}`;
}
