import type { ProfileType } from "./profileType";
import { barAt, barsInterval, type Grid, type Interval, lengthOf, MIN_STEP } from "./time";
import { formatRate, formatValue, nanosIn } from "./units";

export interface Timeline {
  type: ProfileType;
  grid: Grid;
  /** Per bar, in the type's unit: the sum of the profiles stamped in it, or their mean over time. */
  values: number[];
  averaged: boolean;
}

/** The values of the bars that an interval touches. */
function valuesOver({ grid, values }: Timeline, { from, until }: Interval): number[] {
  return values.slice(barAt(grid, from), barAt(grid, until - 1) + 1);
}

export function sumOver(timeline: Timeline, interval: Interval): number {
  return valuesOver(timeline, interval).reduce((sum, value) => sum + value, 0);
}

/** In the unit of formatLevel(): a rate, or the highest of the averages. */
export function levelOver(timeline: Timeline, interval: Interval): number {
  if (timeline.averaged) return Math.max(...valuesOver(timeline, interval));
  // However short the interval, a profile in it covers a whole upload's time.
  const seconds = Math.max(lengthOf(interval), MIN_STEP) / 1000;
  const sum = sumOver(timeline, interval);
  const nanos = nanosIn(timeline.type.unit);
  return (nanos ? (sum * nanos) / 1e9 : sum) / seconds;
}

/** The heights of the bars. */
export function levelsOf(timeline: Timeline): number[] {
  return timeline.values.map((_, bar) => levelOver(timeline, barsInterval(timeline.grid, bar)));
}

export function formatLevel({ type, averaged }: Timeline, level: number): string {
  if (averaged) return formatValue(level, type.unit);
  const nanos = nanosIn(type.unit);
  return formatRate(nanos ? (level * 1e9) / nanos : level, type.unit, type.cpu);
}

/** A deploy or an annotation. */
export interface Marker {
  time: number;
  /** What its flag says, and all that is known. */
  text: string;
  description: string;
  /** An annotation's. */
  id?: string;
}
