// Applies a lens to a tree that the page holds whole. src/query/lens.c does that on the server.
import { Builder } from "./builder";
import type { Origin } from "./frames";
import type { Lens, Part } from "./lens";
import { nameTest } from "./search";
import { nameOf, OTHER, ROOT, type Tree } from "./tree";

/** Functions of one name may be apart in it, as they are in different files. */
export interface HeldTree {
  tree: Tree;
  /** For each of the tree's names. */
  origins: readonly Origin[];
}

/** A frame of which nothing more is known keeps its name. */
export function groupOf(name: string, { file, module }: Origin, { group }: Lens): string {
  return group === "function" ? name : (group === "file" && file) || module || name;
}

function changesNothing({ tree }: HeldTree, lens: Lens): boolean {
  const isClear = lens.hide.length === 0 && lens.group === "function" && !lens.focus;
  return isClear && !lens.collapse && new Set(tree.names).size === tree.names.length;
}

function addReshaped(builder: Builder, side: number, { tree, origins }: HeldTree, lens: Lens) {
  const hides = lens.hide.map(nameTest);
  const ids = tree.names.map((name, id) => {
    const origin = origins[id]!;
    const texts = [name, origin.file, origin.module].filter(Boolean);
    return hides.some((test) => texts.some(test)) ? -1 : builder.idOf(groupOf(name, origin, lens));
  });
  const focus = lens.focus ? builder.idOf(lens.focus) : undefined;
  const reach = lens.collapse ? Infinity : lens.group === "function" ? 0 : 1;
  const places = new Int32Array(tree.size);
  const hasFocus = new Uint8Array(tree.size);
  for (let node = 0; node < tree.size; node++) {
    if (node !== ROOT) {
      const [parent, id] = [tree.parent[node]!, ids[tree.name[node]!]!];
      const above = places[parent]!;
      hasFocus[node] = hasFocus[parent]! | Number(id === focus);
      const isKept = !lens.focus || (lens.callers ? !hasFocus[parent] : hasFocus[node]);
      places[node] =
        id < 0 || !isKept
          ? above
          : (builder.findAbove(above, id, reach) ?? builder.child(above, id));
    }
    if (!lens.focus || hasFocus[node]) builder.add(places[node]!, side, tree.self[node]!);
  }
}

/** One tree for each side, with the same nodes. It does not invert. */
export function reshape(sides: readonly HeldTree[], lens: Lens): Tree[] {
  if (sides.length === 1 && changesNothing(sides[0]!, lens)) return [sides[0]!.tree];
  const builder = new Builder(sides.length);
  sides.forEach((held, side) => addReshaped(builder, side, held, lens));
  return builder.finish();
}

/** A stack on its way from its leaf to its root. */
interface Cursor {
  leaf: number;
  at: number;
}

/** Beyond this many frames in all, an inverted tree gets only the nodes with some share. */
const MOST_FRAMES = 2e6;
const LEAST_SHARE = 5e-5;

function isInInverted(tree: Tree, leaf: number, { path, otherThan }: Part): boolean {
  let at = leaf;
  for (const name of path) {
    if (at === ROOT || nameOf(tree, at) !== name) return false;
    at = tree.parent[at]!;
  }
  return otherThan.length === 0 || (at !== ROOT && !otherThan.includes(nameOf(tree, at)));
}

/** The stacks of a part, from their leaves to their roots. */
export function invert(trees: readonly Tree[], part: Part): Tree[] {
  const tree = trees[0]!;
  const all: Cursor[] = [];
  for (let leaf = 0; leaf < tree.size; leaf++) {
    const hasValue = trees.some(({ self }) => self[leaf]! > 0);
    if (hasValue && isInInverted(tree, leaf, part)) all.push({ leaf, at: leaf });
  }
  const sumsOf = (cursors: Cursor[]) =>
    trees.map(({ self }) => cursors.reduce((sum, { leaf }) => sum + self[leaf]!, 0));
  const frames = all.reduce((sum, { leaf }) => sum + tree.depth[leaf]!, 0);
  const floors = sumsOf(all).map((total) => (frames > MOST_FRAMES ? total * LEAST_SHARE : 0));

  const builder = new Builder(trees.length);
  const settle = (node: number, sums: number[]) =>
    sums.forEach((sum, side) => builder.add(node, side, sum));
  const pending: [node: number, cursors: Cursor[]][] = [[ROOT, all]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [node, cursors] = next;
    const groups = new Map<number, Cursor[]>();
    for (const cursor of cursors) {
      const name = cursor.at === ROOT ? -1 : tree.name[cursor.at]!;
      if (!groups.get(name)?.push(cursor)) groups.set(name, [cursor]);
      cursor.at = tree.parent[cursor.at]!;
    }
    for (const [name, group] of groups) {
      const sums = sumsOf(group);
      if (name < 0) settle(node, sums);
      else if (sums.some((sum, side) => sum > floors[side]!)) {
        pending.push([builder.child(node, builder.idOf(tree.names[name]!)), group]);
      } else settle(builder.child(node, builder.idOf(OTHER)), sums);
    }
  }
  return builder.finish();
}
