import type { Origin } from "./frames";
import type { FunctionCost } from "./functions";
import type { Graph } from "./graph";

/** It is computed before any trimming. */
export interface Table {
  functions: FunctionCost[];
  /** More than `functions` holds if the cheapest were left out. */
  functionCount: number;
  origins: ReadonlyMap<string, Origin>;
  /** Whether values are means over time, as for memory in use, rather than sums. */
  averaged: boolean;
}

/** What the flame graph and the function table show, whether from the server or from a file. */
export interface Profile extends Table {
  graph: Graph;
  /** As pprof spells it: nanoseconds, bytes, count. */
  unit: string;
}
