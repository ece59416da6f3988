import { ROOT, type Tree } from "./tree";

export interface FunctionCost {
  name: string;
  self: number;
  total: number;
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

export function sortFunctions(costs: readonly FunctionCost[], sort: Sort): FunctionCost[] {
  const sorted = [...costs].sort(ORDERS[sort.column]);
  return sort.reversed ? sorted.reverse() : sorted;
}
