/**
 * A call tree in flat arrays, in level order: node 0 is the root, and each row of the flame graph
 * is a run of nodes from left to right. A parent comes before its children, so one pass in either
 * direction does what would otherwise need recursion.
 */
export interface Tree {
  names: readonly string[];
  size: number;
  /** Per node, an index into `names`. */
  name: Int32Array;
  /** Per node; -1 for the root. */
  parent: Int32Array;
  depth: Int32Array;
  self: Float64Array;
  total: Float64Array;
  /** Per node, its left edge in the unit of `total`. */
  left: Float64Array;
  /** The children of node n are childStart[n] up to, and without, childStart[n + 1]. */
  childStart: Int32Array;
  /** The nodes at depth d are rowStart[d] up to, and without, rowStart[d + 1]. */
  rowStart: number[];
}

export const ROOT = 0;

/** The name of a frame that stands for those too small to send. It is the last of its siblings. */
export const OTHER = "other";

type Skeleton = Pick<Tree, "name" | "parent" | "self">;

export function emptySkeleton(size: number): Skeleton {
  return { name: new Int32Array(size), parent: new Int32Array(size), self: new Float64Array(size) };
}

/** Derives the rest of a tree from nodes that are in level order already. */
export function completeTree(names: readonly string[], { name, parent, self }: Skeleton): Tree {
  const size = name.length;
  const total = self.slice();
  const childStart = new Int32Array(size + 1);
  for (let node = size - 1; node > ROOT; node--) {
    total[parent[node]!]! += total[node]!;
    childStart[parent[node]! + 1]!++;
  }
  childStart[ROOT] = 1;
  for (let node = 1; node <= size; node++) childStart[node]! += childStart[node - 1]!;

  const depth = new Int32Array(size);
  const left = new Float64Array(size);
  const rowStart = [ROOT];
  for (let node = 1; node < size; node++) {
    const above = parent[node]!;
    depth[node] = depth[above]! + 1;
    left[node] = node === childStart[above] ? left[above]! : left[node - 1]! + total[node - 1]!;
    if (depth[node] === rowStart.length) rowStart.push(node);
  }
  rowStart.push(size);
  return { names, size, name, parent, depth, self, total, left, childStart, rowStart };
}

export function nameOf(tree: Tree, node: number): string {
  return tree.names[tree.name[node]!]!;
}

/** The nodes from the root down to `node`, both included. */
export function pathTo(tree: Tree, node: number): number[] {
  const path = [];
  for (let at = node; at >= ROOT; at = tree.parent[at]!) path.push(at);
  return path.reverse();
}

/** For the row of `node` and each row below, the nodes [first, end) that lie in its subtree. */
export function subtreeRows(tree: Tree, node: number): [first: number, end: number][] {
  const rows: [number, number][] = [];
  let [first, end] = [node, node + 1];
  while (first < end) {
    rows.push([first, end]);
    [first, end] = [tree.childStart[first]!, tree.childStart[end]!];
  }
  return rows;
}
