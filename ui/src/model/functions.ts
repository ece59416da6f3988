import { changeOf, type Comparison } from "./comparison";
import { ROOT, type Tree } from "./tree";

export interface Cost {
  self: number;
  total: number;
}

export interface FunctionCost extends Cost {
  name: string;
  /** In a comparison. */
  before?: Cost;
}

export const COLUMNS = ["name", "self", "total"] as const;
export type Column = (typeof COLUMNS)[number];

export interface Sort {
  column: Column;
  /** Against the column's natural order, which is A to Z for names and largest first for costs. */
  reversed: boolean;
}

/** Every function's cost. A stack counts once towards a total, also under recursion. */
export function functionCosts(tree: Tree): FunctionCost[] {
  const costs = tree.names.map((name) => ({ name, self: 0, total: 0 }));
  const timesOnStack = new Int32Array(tree.names.length);
  const pending = [ROOT]; // a node to enter, or ~node to leave
  for (let node = pending.pop(); node !== undefined; node = pending.pop()) {
    if (node < 0) {
      timesOnStack[tree.name[~node]!]!--;
      continue;
    }
    if (node !== ROOT) {
      const name = tree.name[node]!;
      costs[name]!.self += tree.self[node]!;
      if (timesOnStack[name]!++ === 0) costs[name]!.total += tree.total[node]!;
      pending.push(~node);
    }
    for (let child = tree.childStart[node]!; child < tree.childStart[node + 1]!; child++) {
      pending.push(child);
    }
  }
  return costs.filter((cost) => cost.total > 0);
}

const byName = new Intl.Collator("en").compare;

const ORDERS: Record<Column, (a: FunctionCost, b: FunctionCost) => number> = {
  name: (a, b) => byName(a.name, b.name),
  self: (a, b) => b.self - a.self || b.total - a.total,
  total: (a, b) => b.total - a.total || b.self - a.self,
};

/** Lists the functions of either side. */
export function withBaseline(after: FunctionCost[], before: FunctionCost[]): FunctionCost[] {
  const none = { self: 0, total: 0 };
  const rows = new Map(after.map((cost) => [cost.name, { ...cost, before: none }]));
  for (const cost of before) {
    rows.set(cost.name, { ...(rows.get(cost.name) ?? none), name: cost.name, before: cost });
  }
  return [...rows.values()];
}

export function costChange(cost: FunctionCost, column: keyof Cost, comparison: Comparison): number {
  return changeOf(comparison, { before: cost.before?.[column] ?? 0, after: cost[column] });
}

/** In a comparison, costs are in the order of their increase. */
export function sortFunctions(
  costs: readonly FunctionCost[],
  { column, reversed }: Sort,
  comparison?: Comparison,
): FunctionCost[] {
  const sorted = [...costs].sort(ORDERS[column]);
  if (comparison && column !== "name") {
    sorted.sort((a, b) => costChange(b, column, comparison) - costChange(a, column, comparison));
  }
  return reversed ? sorted.reverse() : sorted;
}
