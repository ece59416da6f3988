// What stands out in the bars of a timeline.

export const sumOf = (values: readonly number[]) => values.reduce((sum, value) => sum + value, 0);
const medianOf = (values: readonly number[]) =>
  [...values].sort((a, b) => a - b)[values.length >> 1] ?? 0;

/** The first bar that has a value, and the one after the last. */
export function occupied(values: readonly number[]): [first: number, end: number] {
  const filled = values.map(Boolean);
  return [Math.max(filled.indexOf(true), 0), filled.lastIndexOf(true) + 1];
}

/** Those between the first and the last, which are seldom full. */
function fullBars(values: readonly number[]): number[] {
  const [first, end] = occupied(values);
  return end - first >= 4 ? values.slice(first + 1, end - 1) : values.slice(first, end);
}

export function meanOf(values: readonly number[]): number {
  const bars = fullBars(values);
  return sumOf(bars) / (bars.length || 1);
}

/** By what part the later half of the bars exceeds the earlier, if there are enough. */
export function trendOf(values: readonly number[]): number | undefined {
  const bars = fullBars(values);
  const half = bars.length >> 1;
  const earlier = sumOf(bars.slice(0, half));
  // Two or three bars are mostly the partial ones at the ends.
  const [first, end] = occupied(values);
  return earlier > 0 && end - first >= 4 ? sumOf(bars.slice(-half)) / earlier - 1 : undefined;
}

const FEWEST_BARS = 8;
const MOST_SPIKES = 5;

/** The highest runs of bars that are far above the usual, each as its first and last bar. */
export function spikesIn(levels: readonly number[]): [first: number, last: number][] {
  const bars = fullBars(levels).filter(Boolean);
  const usual = medianOf(bars);
  const spread = medianOf(bars.map((level) => Math.abs(level - usual)));
  const limit = Math.max(1.4 * usual, usual + 6 * spread);
  const runs: [number, number][] = [];
  levels.forEach((level, bar) => {
    if (level <= limit || bars.length < FEWEST_BARS) return;
    const run = runs.at(-1);
    if (run?.[1] === bar - 1) run[1] = bar;
    else runs.push([bar, bar]);
  });
  const height = ([first, last]: [number, number]) => Math.max(...levels.slice(first, last + 1));
  return runs.sort((a, b) => height(b) - height(a)).slice(0, MOST_SPIKES);
}
