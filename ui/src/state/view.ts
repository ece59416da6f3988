// How a profile is looked at, on the server's page and in a file alike.
import { COLUMNS, type Sort } from "../model/functions";

export const PANES = ["graph", "both", "table"] as const;
export type Panes = (typeof PANES)[number];

export interface View {
  /** The id of the frame that fills the graph's width. */
  zoom: string;
  search: string;
  /** The function picked in the table. */
  picked: string;
  sort: Sort;
  panes: Panes;
}

export function readView(params: URLSearchParams): View {
  const sort = params.get("sort") ?? "";
  return {
    zoom: params.get("zoom") ?? "",
    search: params.get("search") ?? "",
    picked: params.get("function") ?? "",
    sort: {
      column: COLUMNS.find((column) => column === sort.replace(/^-/, "")) ?? "self",
      reversed: sort.startsWith("-"),
    },
    panes: PANES.find((panes) => panes === params.get("show")) ?? "both",
  };
}

/** Defaults are left out. */
export function writeView({ zoom, search, picked, sort, panes }: View): URLSearchParams {
  const params = new URLSearchParams();
  if (zoom) params.set("zoom", zoom);
  if (search) params.set("search", search);
  if (picked) params.set("function", picked);
  const order = (sort.reversed ? "-" : "") + sort.column;
  if (order !== "self") params.set("sort", order);
  if (panes !== "both") params.set("show", panes);
  return params;
}

/** Whether a change only edits a search, so that Back undoes it whole and not letter by letter. */
export function editsSearch(before: View, change: Partial<View>): boolean {
  return before.search !== "" && Boolean(change.search);
}
