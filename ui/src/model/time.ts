// Times are milliseconds since 1970.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Holds `from` and not `until`, so that neighbours share no profile. */
export interface Interval {
  from: number;
  until: number;
}

/** What the user chose: the latest stretch of time, which moves on, or a fixed one. */
export type TimeRange = { last: number } | Interval;

/** Agents upload every ten seconds, so that narrower bars would be spikes between gaps. */
export const MIN_STEP = 10 * SECOND;
const MAX_BARS = 200;
const STEPS = [
  ...[10, 20, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 10, 20, 30].map((n) => n * MINUTE),
  ...[1, 2, 4, 6, 12].map((n) => n * HOUR),
];

/** The server takes a time of 0 for none. */
const EARLIEST = 1;

export function lengthOf(range: TimeRange): number {
  return "last" in range ? range.last : range.until - range.from;
}

/** The width of a bar on the timeline of a range. */
export function stepOf(range: TimeRange): number {
  const least = lengthOf(range) / MAX_BARS;
  return STEPS.find((step) => step >= least) ?? Math.ceil(least / DAY) * DAY;
}

/** An interval cut into bars. The last is narrower if `step` does not divide the interval. */
export interface Grid extends Interval {
  step: number;
}

/** A moving range ends with the bar that holds `now`, and its bars keep their places over time. */
export function gridOf(range: TimeRange, now: number): Grid {
  const step = stepOf(range);
  if (!("last" in range)) return { ...range, from: Math.max(range.from, EARLIEST), step };
  const from = Math.max(Math.floor((now - range.last) / step) * step, EARLIEST);
  return { from, until: (Math.floor(now / step) + 1) * step, step };
}

export function barCount(grid: Grid): number {
  return Math.ceil((grid.until - grid.from) / grid.step);
}

/** The bar that holds a time, or the nearest one. */
export function barAt(grid: Grid, time: number): number {
  return Math.max(0, Math.min(Math.floor((time - grid.from) / grid.step), barCount(grid) - 1));
}

/** The interval that two bars and those between them cover. */
export function barsInterval(grid: Grid, one: number, other = one): Interval {
  return {
    from: grid.from + Math.min(one, other) * grid.step,
    until: Math.min(grid.from + (Math.max(one, other) + 1) * grid.step, grid.until),
  };
}

/** Twice as long: around the same middle, but no further into the future than it was. */
export function widen(range: TimeRange, now: number): TimeRange {
  if ("last" in range) return { last: range.last * 2 };
  const length = lengthOf(range);
  const ahead = Math.min(length / 2, Math.max(now - range.until, 0));
  const until = range.until + Math.floor(ahead / SECOND) * SECOND;
  return { from: Math.max(until - 2 * length, EARLIEST), until };
}

/** The time of the browser, or of the newest profile if an agent's clock is a little ahead. */
export function presentTime(browserNow: number, newestProfile: number): number {
  const lead = newestProfile - browserNow;
  return lead > 0 && lead <= 10 * MINUTE ? newestProfile : browserNow;
}
