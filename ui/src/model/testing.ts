// Trees for tests, written as folded stacks.
import { treeFromPreorder } from "./decode";
import { nameOf, pathTo, type Tree } from "./tree";

/** From lines such as "main;walk 3". Stacks with callers in common must be neighbours. */
export function folded(...lines: string[]): Tree {
  const ids = new Map([["total", 0]]);
  const nodes = [0, 0, 0];
  let previous: string[] = [];
  for (const line of lines) {
    const [frames = "", self] = line.split(" ");
    const stack = frames.split(";");
    const firstNew = stack.findIndex((name, depth) => name !== previous[depth]);
    stack.slice(firstNew).forEach((name, offset) => {
      if (!ids.has(name)) ids.set(name, ids.size);
      nodes.push(firstNew + offset + 1, ids.get(name)!, 0);
    });
    nodes[nodes.length - 1] = Number(self);
    previous = stack;
  }
  return treeFromPreorder([...ids.keys()], nodes);
}

export function stackOf(tree: Tree, node: number): string {
  const names = pathTo(tree, node).map((step) => nameOf(tree, step));
  return names.slice(1).join(";");
}

export function nodeOf(tree: Tree, stack: string): number {
  return tree.name.findIndex((_, node) => stackOf(tree, node) === stack);
}
