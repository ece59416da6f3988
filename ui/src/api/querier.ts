// What the requests to the query service have in common.
import { formatSelector, type Matcher } from "../model/selector";
import type { Interval } from "../model/time";

export const QUERIER = "querier.v1.QuerierService";

/** Its merges and timelines are the querier's, but average what is in use over time. */
export const PROFILES = "pyrometer.v1.ProfileService";

/** Which profiles to read, apart from their time. */
export interface Selection {
  typeId: string;
  matchers: readonly Matcher[];
}

export function selectionFields({ typeId, matchers }: Selection) {
  return { profileTypeID: typeId, labelSelector: formatSelector(matchers) };
}

/** The server's ranges include their end. */
export function rangeFields({ from, until }: Interval) {
  return { start: from, end: until - 1 };
}
