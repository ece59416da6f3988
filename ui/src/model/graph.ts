// What a flame graph draws, and how the detail under "other" joins it.
import { Builder } from "./builder";
import type { Part } from "./lens";
import { nameOf, OTHER, pathTo, ROOT, subtreeRows, type Tree } from "./tree";

export interface Graph {
  tree: Tree;
  /** What it is compared with. It has the same nodes. */
  baseline: Tree | undefined;
  /** Whether frames named OTHER stand for smaller ones. */
  trimmed: boolean;
}

export function graphOf([tree, baseline]: readonly Tree[], mayBeTrimmed: boolean): Graph {
  return { tree: tree!, baseline, trimmed: mayBeTrimmed && tree!.names.includes(OTHER) };
}

export function sidesOf({ tree, baseline }: Graph): Tree[] {
  return baseline ? [tree, baseline] : [tree];
}

/** Copies what lies below `from`, but not below `stop`, to `to`. Returns where `stop` went. */
function copy(builder: Builder, side: number, tree: Tree, from: number, to: number, stop = -1) {
  const ids = tree.names.map((name) => builder.idOf(name));
  const places = new Int32Array(tree.size).fill(-1);
  places[from] = to;
  for (let node = from; node < tree.size; node++) {
    const parent = tree.parent[node]!;
    if (node !== from) {
      if (parent === stop || places[parent]! < 0) continue;
      places[node] = builder.child(places[parent]!, ids[tree.name[node]!]!);
    }
    if (node !== stop) builder.add(places[node]!, side, tree.self[node]!);
  }
  return places[stop] ?? to;
}

/** Gives trees the same nodes. */
export function align(trees: readonly Tree[]): Tree[] {
  if (trees.length === 1) return [...trees];
  const builder = new Builder(trees.length);
  trees.forEach((tree, side) => copy(builder, side, tree, ROOT, ROOT));
  return builder.finish();
}

export function childrenOf(tree: Tree, node: number): number[] {
  const first = tree.childStart[node]!;
  return Array.from({ length: tree.childStart[node + 1]! - first }, (_, at) => first + at);
}

export function findPath(tree: Tree, path: readonly string[]): number | undefined {
  let node: number | undefined = ROOT;
  for (const name of path) {
    node = childrenOf(tree, node).find((child) => nameOf(tree, child) === name);
    if (node === undefined) break;
  }
  return node;
}

/** The stacks that a node stands for. */
export function partAt({ tree, trimmed }: Graph, node: number): Part {
  const isOther = (at: number) => trimmed && at !== ROOT && nameOf(tree, at) === OTHER;
  const namesOf = (nodes: number[]) =>
    nodes.filter((at) => !isOther(at)).map((at) => nameOf(tree, at));
  let shown: number[] = [];
  for (let at = node; isOther(at); at = tree.parent[at]!) {
    shown = shown.concat(childrenOf(tree, tree.parent[at]!));
  }
  // An OTHER without siblings still leaves out the stacks that end in its parent.
  const otherThan = isOther(node) ? ["", ...namesOf(shown)] : [];
  return { path: namesOf(pathTo(tree, node).slice(1)), otherThan };
}

export function lacksDetail({ tree, trimmed }: Graph, node: number): boolean {
  const other = tree.names.indexOf(OTHER);
  const hasOther = (row: [number, number]) => tree.name.subarray(...row).includes(other);
  return trimmed && node !== ROOT && subtreeRows(tree, node).some(hasOther);
}

/** Puts in a node's place the graph that was fetched for its part. */
export function graft(graph: Graph, node: number, detail: Graph): Graph {
  const from = findPath(detail.tree, partAt(graph, node).path);
  if (from === undefined) return graph;
  const builder = new Builder(sidesOf(graph).length);
  sidesOf(graph).forEach((tree, side) => {
    const place = copy(builder, side, tree, ROOT, ROOT, node);
    copy(builder, side, sidesOf(detail)[side]!, from, place);
  });
  return graphOf(builder.finish(), true);
}

/** Calls `visit` with the names' ids from the root, and the value, of each stack of a part. */
export function eachStack(tree: Tree, part: Part, visit: (ids: number[], value: number) => void) {
  const top = findPath(tree, part.path);
  if (top === undefined) return;
  const ids = pathTo(tree, top).map((node) => tree.name[node]!);
  const pending = [top];
  for (let node = pending.pop(); node !== undefined; node = pending.pop()) {
    ids.length = tree.depth[node]!;
    ids.push(tree.name[node]!);
    if (tree.self[node]! > 0) visit(ids.slice(1), tree.self[node]!);
    for (const child of childrenOf(tree, node).reverse()) pending.push(child);
  }
}
