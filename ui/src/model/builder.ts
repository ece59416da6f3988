// Makes trees from stacks that come in any order.
import { completeTree, emptySkeleton, OTHER, ROOT, type Tree } from "./tree";

function grown<T extends Int32Array | Float64Array>(from: T, to: T): T {
  to.set(from);
  return to;
}

/** One tree for each side. They have the same nodes, so a frame may have no width in one. */
export class Builder {
  private readonly names = ["total"];
  private readonly ids = new Map<string, number>();
  private size = 1;
  private name = new Int32Array(1024);
  private parent = new Int32Array(1024);
  private selves: Float64Array[];
  /** A hash table of nodes by parent and name, as a Map of millions is slow. */
  private slots = new Int32Array(2048);

  constructor(sides: number) {
    this.selves = Array.from({ length: sides }, () => new Float64Array(1024));
  }

  idOf(name: string): number {
    let id = this.ids.get(name);
    if (id === undefined) this.ids.set(name, (id = this.names.push(name) - 1));
    return id;
  }

  /** The child that has a name's id, which is added if it is new. */
  child(parent: number, name: number): number {
    if (this.size === this.name.length) this.grow();
    const slot = this.slotOf(parent, name);
    if (this.slots[slot] === ROOT) {
      this.parent[this.size] = parent;
      this.name[this.size] = name;
      this.slots[slot] = this.size++;
    }
    return this.slots[slot]!;
  }

  /** The nearest of a node and its callers, up to so many, that has a name's id. */
  findAbove(node: number, name: number, most = Infinity): number | undefined {
    for (let left = most; node !== ROOT && left > 0; node = this.parent[node]!, left--) {
      if (this.name[node] === name) return node;
    }
    return undefined;
  }

  add(node: number, side: number, value: number): void {
    this.selves[side]![node]! += value;
  }

  /** Drops the nodes that have no value, and puts siblings in order of name. */
  finish(): Tree[] {
    const [start, children] = this.listChildren();
    const order = new Int32Array(children.length + 1);
    const { name, parent } = emptySkeleton(order.length);
    parent[ROOT] = -1;
    for (let place = 0, end = 1; place < end; place++) {
      const node = order[place]!;
      name[place] = this.name[node]!;
      for (let at = start[node]!; at < start[node + 1]!; at++) {
        parent[end] = place;
        order[end++] = children[at]!;
      }
    }
    return this.selves.map((values) => {
      const self = new Float64Array(order.length);
      for (let place = 0; place < order.length; place++) self[place] = values[order[place]!]!;
      return completeTree(this.names, { name, parent, self });
    });
  }

  private slotOf(parent: number, name: number): number {
    const mask = this.slots.length - 1;
    const mixed = Math.imul(parent, 0x9e3779b1) + Math.imul(name, 0x85ebca6b);
    for (let slot = (mixed ^ (mixed >>> 15)) & mask; ; slot = (slot + 1) & mask) {
      const node = this.slots[slot]!;
      if (node === ROOT || (this.parent[node] === parent && this.name[node] === name)) return slot;
    }
  }

  private grow(): void {
    const room = 2 * this.size;
    this.name = grown(this.name, new Int32Array(room));
    this.parent = grown(this.parent, new Int32Array(room));
    this.selves = this.selves.map((values) => grown(values, new Float64Array(room)));
    this.slots = new Int32Array(2 * room);
    for (let node = 1; node < this.size; node++) {
      this.slots[this.slotOf(this.parent[node]!, this.name[node]!)] = node;
    }
  }

  /** The children of node n are children[start[n]] up to, and without, children[start[n + 1]]. */
  private listChildren(): [start: Int32Array, children: Int32Array] {
    const { names, name, parent, size } = this;
    const isUsed = new Uint8Array(size);
    for (const values of this.selves) {
      for (let node = 1; node < size; node++) if (values[node]! > 0) isUsed[node] = 1;
    }
    const used = new Int32Array(size);
    let count = 0;
    for (let node = size - 1; node > ROOT; node--) {
      if (!isUsed[node]) continue;
      isUsed[parent[node]!] = 1;
      used[count++] = node;
    }
    const ranks = new Int32Array(names.length);
    const keys = names.map((text) => (text === OTHER ? "\uffff" : text));
    [...names.keys()]
      .sort((a, b) => (keys[a]! < keys[b]! ? -1 : 1))
      .forEach((id, rank) => (ranks[id] = rank));
    const [, byName] = sortBy(used.subarray(0, count), names.length, (node) => ranks[name[node]!]!);
    return sortBy(byName, size, (node) => parent[node]!);
  }
}

/** A stable counting sort, which also tells where the run of each key starts. */
function sortBy(
  items: Int32Array,
  keys: number,
  keyOf: (item: number) => number,
): [start: Int32Array, sorted: Int32Array] {
  const start = new Int32Array(keys + 2);
  for (const item of items) start[keyOf(item) + 2]!++;
  for (let key = 2; key < start.length; key++) start[key]! += start[key - 1]!;
  const sorted = new Int32Array(items.length);
  for (const item of items) sorted[start[keyOf(item) + 1]!++] = item;
  return [start, sorted];
}
