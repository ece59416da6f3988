import { barAt, barCount, barsInterval, gridOf, lengthOf, MIN_STEP } from "../model/time";
import type { Grid, Interval } from "../model/time";
import type { Call } from "./connect";
import { list, number, object } from "./json";
import { PROFILES, type Selection, selectionFields } from "./querier";

/**
 * The server's point at t = start + k × step covers (t − step, t]. Asking for the last millisecond
 * of each bar therefore gives exactly the bars, provided that they are of one width.
 */
async function fetchPoints(call: Call, selection: Selection, { from, until, step }: Grid) {
  if (from === until) return [];
  const reply = await call(`${PROFILES}/SelectSeries`, {
    ...selectionFields(selection),
    start: from + step - 1,
    end: until - 1,
    step: step / 1000,
  });
  return list(list(reply.series, object)[0]?.points, object);
}

/** The values of a timeline. */
export async function fetchBars(call: Call, selection: Selection, grid: Grid): Promise<number[]> {
  const rest = lengthOf(grid) % grid.step;
  const cut = grid.until - rest;
  const parts = await Promise.all([
    fetchPoints(call, selection, { ...grid, until: cut }),
    fetchPoints(call, selection, { from: cut, until: grid.until, step: rest }),
  ]);
  const values = new Array<number>(barCount(grid)).fill(0);
  for (const point of parts.flat()) {
    values[barAt(grid, number(point.timestamp))] = number(point.value);
  }
  return values;
}

/** The few seconds that hold the selection's newest profile, found by ever finer timelines. */
export async function findNewest(call: Call, selection: Selection, within: Interval) {
  let interval = within;
  do {
    const grid = gridOf(interval, 0);
    const values = await fetchBars(call, selection, grid);
    const last = values.map(Boolean).lastIndexOf(true);
    if (last < 0) return undefined;
    interval = barsInterval(grid, last);
  } while (lengthOf(interval) > MIN_STEP);
  return interval;
}
