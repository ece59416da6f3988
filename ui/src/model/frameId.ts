// A frame's id is its depth and a hash of its stack. It fits in a URL however deep the frame
// lies, and names the same frame in the tree of another time range.
import { hashNext, hashText } from "./hash";
import { pathTo, ROOT, type Tree } from "./tree";

const nameHashes = new WeakMap<readonly string[], number[]>();

function hashesOf({ names }: Tree): number[] {
  if (!nameHashes.has(names)) nameHashes.set(names, names.map(hashText));
  return nameHashes.get(names)!;
}

/** The root's id is empty. */
export function frameId(tree: Tree, node: number): string {
  const hashes = hashesOf(tree);
  const path = pathTo(tree, node).slice(1);
  const hash = path.reduce((above, step) => hashNext(above, hashes[tree.name[step]!]!), 0);
  return node === ROOT ? "" : `${path.length}-${hash.toString(36)}`;
}

/** The hashes of the rows that have been looked in. A huge tree's take too long to make at once. */
const cache = new WeakMap<Int32Array, { stacks: Uint32Array; end: number }>();

function stackHashes(tree: Tree, end: number): Uint32Array {
  const { name, parent } = tree;
  const known = cache.get(name) ?? { stacks: new Uint32Array(tree.size), end: 1 };
  const [hashes, stacks] = [hashesOf(tree), known.stacks];
  for (let node = known.end; node < end; node++) {
    stacks[node] = hashNext(stacks[parent[node]!]!, hashes[name[node]!]!);
  }
  cache.set(name, { stacks, end: Math.max(known.end, end) });
  return stacks;
}

/**
 * A zoom is a frame's id, after those of the frames whose detail must be fetched to find it. This
 * gives the innermost that a tree has.
 */
export function findZoom(tree: Tree, zoom: string): number {
  const found = zoom.split(".").map((id) => findFrame(tree, id));
  return found.filter((node) => node !== undefined).pop() ?? ROOT;
}

/** `tree` is `first` with the detail for `zoom`. */
export function zoomTo(tree: Tree, node: number, first: Tree, zoom: string): string {
  const id = frameId(tree, node);
  if (findFrame(first, id) !== undefined) return id;
  const callers = pathTo(tree, node).slice(0, -1);
  const isOnTheWay = (step: string) => callers.includes(findFrame(tree, step) ?? -1);
  return [...zoom.split(".").filter(isOnTheWay), id].join(".");
}

export function findFrame(tree: Tree, id: string): number | undefined {
  if (id === "") return ROOT;
  const [depth = "", hash = ""] = id.split("-");
  const [first, end] = [tree.rowStart[Number(depth)], tree.rowStart[Number(depth) + 1]];
  if (first === undefined || end === undefined) return undefined;
  const index = stackHashes(tree, end).subarray(first, end).indexOf(parseInt(hash, 36));
  return index < 0 ? undefined : first + index;
}
