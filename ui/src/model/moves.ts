// Moving through a flame graph with the keyboard, without leaving what the zoom shows.
import { ROOT, subtreeRows, type Tree } from "./tree";

export type Move = "caller" | "callee" | "left" | "right" | "top" | "deepest";

export function move(tree: Tree, zoom: number, from: number, where: Move): number {
  const rows = subtreeRows(tree, zoom);
  const rowsBelowZoom = tree.depth[from]! - tree.depth[zoom]!;
  const [first, end] = rows[rowsBelowZoom] ?? [from, from + 1];
  switch (where) {
    case "caller":
      return Math.max(tree.parent[from]!, ROOT);
    case "callee":
      if (rowsBelowZoom < 0) return childTowards(tree, from, zoom);
      return heaviest(tree, tree.childStart[from]!, tree.childStart[from + 1]!) ?? from;
    case "left":
      return Math.max(from - 1, first);
    case "right":
      return Math.min(from + 1, end - 1);
    case "top":
      return zoom;
    case "deepest":
      return heaviest(tree, ...rows.at(-1)!) ?? from;
  }
}

function heaviest(tree: Tree, first: number, end: number): number | undefined {
  let best: number | undefined;
  for (let node = first; node < end; node++) {
    if (best === undefined || tree.total[node]! > tree.total[best]!) best = node;
  }
  return best;
}

function childTowards(tree: Tree, ancestor: number, descendant: number): number {
  let node = descendant;
  while (node !== ROOT && tree.parent[node] !== ancestor) node = tree.parent[node]!;
  return node;
}
