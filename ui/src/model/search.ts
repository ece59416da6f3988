import type { Tree } from "./tree";

export type NameTest = (name: string) => boolean;

export interface Matches {
  /** The value of the stacks that hold a match. Each counts once, however many it holds. */
  total: number;
  /** Whether any of the nodes [first, end) matches. */
  anyIn: (first: number, end: number) => boolean;
}

/** Looks for the text, or for a regular expression between slashes, in either case. */
export function nameTest(search: string): NameTest {
  const pattern = asPattern(search);
  if (pattern) return (name) => pattern.test(name);
  const text = search.toLowerCase();
  return (name) => name.toLowerCase().includes(text);
}

function asPattern(search: string): RegExp | undefined {
  const source = /^\/(.+)\/$/.exec(search)?.[1];
  try {
    return source === undefined ? undefined : new RegExp(source, "i");
  } catch {
    return undefined; // not a pattern after all, so it is looked for as text
  }
}

/** The root is not a function, and never matches. */
export function findMatches(tree: Tree, test: NameTest): Matches {
  const nameMatches = tree.names.map(test);
  const matchesBefore = new Int32Array(tree.size + 1);
  const covered = new Uint8Array(tree.size);
  let total = 0;
  for (let node = 1; node < tree.size; node++) {
    const match = nameMatches[tree.name[node]!] ? 1 : 0;
    matchesBefore[node + 1] = matchesBefore[node]! + match;
    covered[node] = match | covered[tree.parent[node]!]!;
    if (covered[node]) total += tree.self[node]!;
  }
  return { total, anyIn: (first, end) => matchesBefore[end]! > matchesBefore[first]! };
}
