import { levelOf, type ProfileType } from "./profileType";
import { barAt, barsInterval, type Grid, type Interval, lengthOf, MIN_STEP } from "./time";

export interface Timeline {
  type: ProfileType;
  grid: Grid;
  /** Per bar, the sum of the profiles stamped in it, in the type's unit. */
  values: number[];
}

/** The sum of the bars that an interval touches. */
export function sumOver({ grid, values }: Timeline, { from, until }: Interval): number {
  const bars = values.slice(barAt(grid, from), barAt(grid, until - 1) + 1);
  return bars.reduce((sum, value) => sum + value, 0);
}

/** In the unit of formatLevel(). */
export function levelOver(timeline: Timeline, interval: Interval): number {
  // However short the interval, a profile in it covers a whole upload's time.
  const millis = Math.max(lengthOf(interval), MIN_STEP);
  return levelOf(timeline.type, sumOver(timeline, interval), millis);
}

/** The heights of the bars. */
export function levelsOf(timeline: Timeline): number[] {
  return timeline.values.map((_, bar) => levelOver(timeline, barsInterval(timeline.grid, bar)));
}
