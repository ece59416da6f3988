import type { FunctionCost } from "./functions";
import type { Tree } from "./tree";

/** What the flame graph and the function table show, whether from the server or from a file. */
export interface Profile {
  tree: Tree;
  /** Whether the smallest frames of `tree` were merged into frames named "other". */
  trimmed: boolean;
  /** Computed before any trimming. */
  functions: FunctionCost[];
  /** More than `functions` holds if the cheapest were left out. */
  functionCount: number;
  /** As pprof spells it: nanoseconds, bytes, count. */
  unit: string;
  /** Whether values are means over time, as for memory in use, rather than sums. */
  averaged: boolean;
}
