// Where a profile comes from: the server's store, or files that the page holds. Either may have a
// baseline to compare with.
import type { Pair } from "../model/comparison";
import { CODE_KINDS, type Origin } from "../model/frames";
import type { Graph } from "../model/graph";
import { type Lens, type Part, WHOLE } from "../model/lens";
import type { LineCost } from "../model/lines";
import type { Profile, Table } from "../model/profile";
import type { Explanation } from "./changes";
import type { Call } from "./connect";
import { text } from "./json";

export const FORMATS = {
  ".svg": "Flame graph picture",
  ".html": "Interactive page",
  ".pb.gz": "pprof",
  ".speedscope.json": "speedscope",
  ".folded": "Folded stacks",
  ".tree": "Pyroscope tree",
  ".trie": "Pyroscope trie",
};
export type Format = keyof typeof FORMATS;

export interface Export {
  lens: Lens;
  part: Part;
  format: Format;
  side: keyof Pair;
}

export interface Source {
  /** The same for the same profiles at a later time. */
  key: string;
  title: string;
  unit: string;
  /** Whether time per time is a number of processors kept busy. */
  cpu: boolean;
  /** How long each side is; 0 if that is unknown. */
  seconds: Pair;
  /** Whether there is a server to ask, which an HTML file lacks. */
  online: boolean;
  formats: readonly Format[];

  graph: (call: Call, lens: Lens, part: Part) => Promise<Graph>;
  table: (call: Call, lens: Lens) => Promise<Table>;
  /** For a graph that is trimmed: the value of the stacks that hold a match, and of all. */
  search?: (call: Call, lens: Lens, search: string) => Promise<{ found: number; whole: number }>;
  lines: (call: Call, name: string, side: keyof Pair) => Promise<LineCost[]>;
  export: (call: Call, what: Export) => Promise<Blob>;
  /** Only with a baseline. */
  explain?: (call: Call, requests: Pair | undefined) => Promise<Explanation>;
}

export async function loadProfile(call: Call, source: Source, lens: Lens): Promise<Profile> {
  const [graph, table] = await Promise.all([
    source.graph(call, lens, WHOLE),
    source.table(call, lens),
  ]);
  return { ...table, graph, unit: source.unit };
}

export function originOf({ file, module, kind }: Record<string, unknown>): Origin {
  return {
    file: text(file),
    module: text(module),
    kind: CODE_KINDS.find((known) => known === kind) ?? "native",
  };
}
