// A frame's id is its depth and a hash of its stack. It fits in a URL however deep the frame
// lies, and names the same frame in the tree of another time range.
import { hashNext, hashText } from "./hash";
import { ROOT, type Tree } from "./tree";

const cache = new WeakMap<Tree, Uint32Array>();

function stackHashes(tree: Tree): Uint32Array {
  let hashes = cache.get(tree);
  if (!hashes) {
    const ofName = tree.names.map(hashText);
    hashes = new Uint32Array(tree.size);
    for (let node = 1; node < tree.size; node++) {
      hashes[node] = hashNext(hashes[tree.parent[node]!]!, ofName[tree.name[node]!]!);
    }
    cache.set(tree, hashes);
  }
  return hashes;
}

/** The root's id is empty. */
export function frameId(tree: Tree, node: number): string {
  return node === ROOT ? "" : `${tree.depth[node]!}-${stackHashes(tree)[node]!.toString(36)}`;
}

export function findFrame(tree: Tree, id: string): number | undefined {
  if (id === "") return ROOT;
  const [depth = "", hash = ""] = id.split("-");
  const [first, end] = [tree.rowStart[Number(depth)], tree.rowStart[Number(depth) + 1]];
  if (first === undefined || end === undefined) return undefined;
  const index = stackHashes(tree).subarray(first, end).indexOf(parseInt(hash, 36));
  return index < 0 ? undefined : first + index;
}
