// What a frame's name tells about it.
import { findMatches } from "./search";
import type { Tree } from "./tree";

/** The frames by which a profile accounts for what it could not see. */
const GAPS = new Map([
  ["[lost]", "samples that were taken but dropped"],
  ["[truncated]", "stacks whose outermost callers were not found"],
  ["[unsampled]", "CPU time that no sample covers"],
]);

const STAND_INS = new Map([
  ...GAPS,
  ["[unknown]", "an address that lies in no file"],
  ["other", "frames too small to send one by one"],
]);

const UNNAMED = /^(.+)\+0x[0-9a-f]+$/;

export type FrameKind = "function" | "unnamed" | "standIn";

export function kindOf(name: string): FrameKind {
  if (STAND_INS.has(name)) return "standIn";
  return UNNAMED.test(name) ? "unnamed" : "function";
}

/** What a frame stands for, unless it is a function with a name. */
export function explain(name: string): string | undefined {
  const module = UNNAMED.exec(name)?.[1];
  return module ? `a function without a symbol in ${module}` : STAND_INS.get(name);
}

/** The name without the folders before it, as in a Go import path. */
export function withoutPath(name: string): string {
  return name.replace(/^[\w.@~/-]*\/(?=[A-Za-z_])/, "");
}

/** A guess at the module, package or C prefix, which related functions have in common. */
export function familyOf(name: string): string {
  return UNNAMED.exec(name)?.[1] ?? /[A-Z]*[a-z0-9]+|[A-Z]+/.exec(withoutPath(name))?.[0] ?? name;
}

export interface Gap {
  name: string;
  meaning: string;
  total: number;
}

export function gapsIn(tree: Tree): Gap[] {
  return [...GAPS]
    .filter(([name]) => tree.names.includes(name))
    .map(([name, meaning]) => {
      const { total } = findMatches(tree, (candidate) => candidate === name);
      return { name, meaning, total };
    })
    .filter((gap) => gap.total > 0);
}
