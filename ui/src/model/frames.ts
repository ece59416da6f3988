// What a frame's name tells about it.
import type { FunctionCost } from "./functions";
import { OTHER } from "./tree";

export const CODE_KINDS = ["native", "interpreted", "kernel"] as const;

/** Where a function comes from. What is unknown is empty. */
export interface Origin {
  file: string;
  module: string;
  kind: (typeof CODE_KINDS)[number];
}

export const NO_ORIGIN: Origin = { file: "", module: "", kind: "native" };

/** The frames by which a profile accounts for what it could not see. */
const GAPS = new Map([
  ["[lost]", "samples that were taken but dropped"],
  ["[truncated]", "stacks whose outermost callers were not found"],
  ["[unsampled]", "CPU time that no sample covers"],
  ["[damaged]", "what lay in a part of the store that cannot be read"],
]);

const STAND_INS = new Map([
  ...GAPS,
  ["[runnable]", "waiting for a free CPU"],
  ["[unknown]", "an address that lies in no file"],
  [OTHER, "frames too small to send one by one; zoom in to fetch them"],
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
  /** What finds its frames. */
  search: string;
  name: string;
  meaning: string;
  total: number;
}

export function gapsIn(functions: readonly FunctionCost[]): Gap[] {
  const gaps = functions.flatMap(({ name, total }) => {
    const meaning = GAPS.get(name);
    return meaning ? [{ search: name, name, meaning, total }] : [];
  });
  const unnamed = functions
    .filter(({ name }) => name === "[unknown]" || UNNAMED.test(name))
    .reduce((sum, { self }) => sum + self, 0);
  const search = "/\\+0x[0-9a-f]+$|^\\[unknown\\]$/";
  gaps.sort((a, b) => a.name.localeCompare(b.name));
  const meaning = "code without symbols, which its debug package or “upload --symbols” names";
  gaps.push({ search, name: "unnamed frames", meaning, total: unnamed });
  return gaps.filter((gap) => gap.total > 0);
}
