// What the requests to the query service have in common.
import type { Lens, Part } from "../model/lens";
import { wholePattern } from "../model/search";
import { formatSelector, type Matcher } from "../model/selector";
import type { Interval } from "../model/time";

export const QUERIER = "querier.v1.QuerierService";

/** Its merges and timelines are the querier's, but average what is in use over time. */
export const PROFILES = "pyrometer.v1.ProfileService";

/** Which profiles to read, apart from their time. */
export interface Selection {
  typeId: string;
  matchers: readonly Matcher[];
  /** Of a span or a trace, which its length tells apart. */
  id?: string;
}

export interface Side extends Selection {
  interval: Interval;
}

export function profilesFields({ typeId, matchers, interval }: Side) {
  return {
    profileTypeID: typeId,
    labelSelector: formatSelector(matchers),
    ...rangeFields(interval),
  };
}

export function lensFields({ id }: Selection, lens: Lens, part?: Part) {
  return {
    ...(id && { [id.length > 16 ? "traceIds" : "spanIds"]: [id] }),
    hide: wholePattern(lens.hide),
    groupBy: lens.group === "function" ? "" : lens.group,
    focus: lens.focus,
    callers: lens.callers,
    collapseRecursion: lens.collapse,
    inverted: lens.inverted,
    ...part,
  };
}

/** The server's ranges include their end. */
export function rangeFields({ from, until }: Interval) {
  return { start: from, end: until - 1 };
}
