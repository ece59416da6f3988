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

export function escapePattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/** The search that finds one name and no other. */
export function exactly(name: string): string {
  return `/^${escapePattern(name)}$/`;
}

/** A regular expression for the server, which matches whole names, that any of some searches find. */
export function wholePattern(searches: readonly string[]): string {
  const parts = searches.map((text) => (asPattern(text) ? text.slice(1, -1) : escapePattern(text)));
  return parts.length > 0 ? `(?i).*?(?:${parts.join("|")}).*` : "";
}

function totalUnder({ name, parent, self, size }: Tree, isMatch: Uint8Array): number {
  const covered = new Uint8Array(size);
  let total = 0;
  for (let node = 1; node < size; node++) {
    const isCovered = isMatch[name[node]!]! | covered[parent[node]!]!;
    covered[node] = isCovered;
    total += isCovered * self[node]!;
  }
  return total;
}

/** The root is not a function, and never matches. */
export function findMatches(tree: Tree, test: NameTest): Matches {
  const { name, names } = tree;
  const isMatch = new Uint8Array(names.length);
  names.forEach((text, id) => (isMatch[id] = Number(test(text))));
  const total = totalUnder(tree, isMatch);
  const anyIn = (first: number, end: number) => {
    for (let node = Math.max(first, 1); node < end; node++) if (isMatch[name[node]!]) return true;
    return false;
  };
  return { total, anyIn };
}
