// Puts two sides on one scale.
import { completeTree, ROOT, type Tree } from "./tree";
import { formatRate, formatShare, formatValue } from "./units";

export const MEASURES = ["total", "rate", "share"] as const;
export type Measure = (typeof MEASURES)[number];

export interface Pair {
  before: number;
  after: number;
}

export interface Comparison {
  /** By which each side's values are multiplied. */
  factors: Pair;
  /** For a value that has been multiplied. */
  format: (value: number) => string;
  /** What changes are given as a share of. */
  whole: number;
}

/** `seconds` is needed only for rates. */
export function comparisonOf(
  measure: Measure,
  totals: Pair,
  { unit, cpu, seconds }: { unit: string; cpu: boolean; seconds: Pair },
): Comparison {
  const divisors = { total: { before: 1, after: 1 }, rate: seconds, share: totals }[measure];
  const factors = { before: 1 / (divisors.before || 1), after: 1 / (divisors.after || 1) };
  const format = {
    total: (value: number) => formatValue(value, unit),
    rate: (value: number) => formatRate(value, unit, cpu),
    share: (value: number) => formatShare(value, 1),
  }[measure];
  return { factors, format, whole: totals.before * factors.before || totals.after * factors.after };
}

export function scaled({ factors }: Comparison, { before, after }: Pair): Pair {
  return { before: before * factors.before, after: after * factors.after };
}

/** As a share of the whole baseline. */
export function changeOf(comparison: Comparison, values: Pair): number {
  const { before, after } = scaled(comparison, values);
  return (after - before) / comparison.whole;
}

export function noveltyOf({ before, after }: Pair): "new" | "removed" | undefined {
  return before === 0 ? (after > 0 ? "new" : undefined) : after === 0 ? "removed" : undefined;
}

/** A frame is as wide as both sides together, so that new and removed code can both be seen. */
export function blend(after: Tree, before: Tree, { factors }: Comparison): Tree {
  const self = after.self.map(
    (value, at) => value * factors.after + before.self[at]! * factors.before,
  );
  return completeTree(after.names, { name: after.name, parent: after.parent, self });
}

export function totalsAt(after: Tree, before: Tree, node = ROOT): Pair {
  return { before: before.total[node]!, after: after.total[node]! };
}
