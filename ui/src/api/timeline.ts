import { CLEAR_LENS, type Lens } from "../model/lens";
import { barAt, barCount, barsInterval, gridOf, lengthOf, MIN_STEP } from "../model/time";
import type { Grid, Interval } from "../model/time";
import type { Call } from "./connect";
import { list, number, object, text } from "./json";
import { lensFields, PROFILES, profilesFields, type Selection } from "./querier";

interface Options {
  lens?: Lens;
  /** A label, for one timeline for each of its `limit` costliest values. */
  by?: string;
  limit?: number;
}

/**
 * The server's point at t = start + k × step covers (t − step, t]. Asking for the last millisecond
 * of each bar therefore gives exactly the bars, provided that they are of one width.
 */
async function fetchSeries(call: Call, selection: Selection, grid: Grid, options: Options) {
  const { from, until, step } = grid;
  if (from === until) return [];
  const reply = await call(`${PROFILES}/SelectTimelines`, {
    profiles: profilesFields({ ...selection, interval: { from: from + step - 1, until } }),
    // Without a focus, a lens changes no total.
    lens: lensFields(selection, options.lens?.focus ? options.lens : CLEAR_LENS),
    step: step / 1000,
    groupBy: options.by ? [options.by] : [],
    limit: options.limit,
  });
  return list(reply.series, object);
}

/** The values of timelines, by the value of a label. */
export async function fetchTimelines(
  call: Call,
  selection: Selection,
  grid: Grid,
  options: Options,
) {
  const rest = lengthOf(grid) % grid.step;
  const cut = grid.until - rest;
  const parts = await Promise.all([
    fetchSeries(call, selection, { ...grid, until: cut }, options),
    fetchSeries(call, selection, { from: cut, until: grid.until, step: rest }, options),
  ]);
  const timelines = new Map<string, number[]>();
  for (const series of parts.flat()) {
    const key = text(list(series.labels, object)[0]?.value);
    const values = timelines.get(key) ?? new Array<number>(barCount(grid)).fill(0);
    for (const point of list(series.points, object)) {
      values[barAt(grid, number(point.timestamp))] = number(point.value);
    }
    timelines.set(key, values);
  }
  return timelines;
}

export async function fetchBars(call: Call, selection: Selection, grid: Grid, lens?: Lens) {
  const timelines = await fetchTimelines(call, selection, grid, { lens });
  return timelines.get("") ?? new Array<number>(barCount(grid)).fill(0);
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
