import { treeFromLevels } from "../model/decode";
import type { Profile } from "../model/profile";
import { profileType } from "../model/profileType";
import type { Interval } from "../model/time";
import type { Call } from "./connect";
import { list, number, object, text } from "./json";
import { PROFILES, rangeFields, type Selection, selectionFields } from "./querier";

const MAX_NODES = 32768;
const MAX_FUNCTIONS = 50000;

/** The merge of the selected profiles in an interval. */
export async function fetchProfile(
  call: Call,
  selection: Selection,
  interval: Interval,
): Promise<Profile> {
  const request = { ...selectionFields(selection), ...rangeFields(interval) };
  const [merge, top] = await Promise.all([
    call(`${PROFILES}/SelectMergeStacktraces`, { ...request, maxNodes: MAX_NODES }),
    call(`${PROFILES}/SelectTopFunctions`, { ...request, limit: MAX_FUNCTIONS }),
  ]);
  const graph = object(merge.flamegraph);
  const levels = list(graph.levels, (level) => list(object(level).values, number));
  const tree = treeFromLevels(list(graph.names, text), levels);
  return {
    tree,
    trimmed: tree.size >= MAX_NODES && tree.names.includes("other"),
    functions: list(top.functions, object).map((row) => ({
      name: text(row.name),
      self: number(row.self),
      total: number(row.total),
    })),
    functionCount: number(top.functionCount),
    unit: profileType(selection.typeId).unit,
    averaged: top.averaged === true,
  };
}
