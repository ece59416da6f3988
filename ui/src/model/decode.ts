// The encoding in which a call tree reaches the page.
import { completeTree, emptySkeleton, type Tree } from "./tree";

function check(condition: boolean, problem: string): void {
  if (!condition) throw new Error(`The call tree is malformed: ${problem}.`);
}

function checkNode(names: readonly string[], name: number, self: number): void {
  check(names[name] !== undefined, "a frame has no name");
  check(Number.isFinite(self) && self >= 0, "a frame's value is negative or not a number");
}

/** From nodes in pre-order, each a depth, name and self. */
export function treeFromPreorder(names: readonly string[], flat: readonly number[]): Tree {
  check(flat.length > 0 && flat.length % 3 === 0, "its nodes are cut short");
  const nextInRow = firstOfEachRow(flat);
  const nodes = emptySkeleton(flat.length / 3);
  for (let i = 0; i < flat.length; i += 3) {
    const [depth, name, self] = [flat[i]!, flat[i + 1]!, flat[i + 2]!];
    checkNode(names, name, self);
    const node = nextInRow[depth]!++;
    nodes.name[node] = name;
    nodes.parent[node] = depth === 0 ? -1 : nextInRow[depth - 1]! - 1;
    nodes.self[node] = self;
  }
  return completeTree(names, nodes);
}

function firstOfEachRow(flat: readonly number[]): number[] {
  const counts: number[] = [];
  for (let i = 0, previous = -1; i < flat.length; previous = flat[i]!, i += 3) {
    const depth = flat[i]!;
    check(i === 0 ? depth === 0 : depth > 0, "it has no single root");
    check(Number.isInteger(depth) && depth <= previous + 1, "a frame has no caller");
    counts[depth] = (counts[depth] ?? 0) + 1;
  }
  let end = 0;
  return counts.map((count) => (end += count) - count);
}
