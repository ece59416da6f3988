// How a profile is looked at, on the server's page and in a file alike.
import { type Measure, MEASURES, type Pair } from "../model/comparison";
import { COLUMNS, type Sort } from "../model/functions";
import { type Grouping, GROUPINGS, type Lens } from "../model/lens";

export const PANES = ["graph", "both", "table"] as const;
export type Panes = (typeof PANES)[number];

export const SHAPES = ["flame", "inverted", "callers"] as const;
export type Shape = (typeof SHAPES)[number];

export interface View {
  /** Leads to the frame that fills the graph's width. */
  zoom: string;
  search: string;
  /** The function picked in the table. */
  picked: string;
  /** The function whose own page is open. */
  details: string;
  sort: Sort;
  panes: Panes;
  shape: Shape;

  hide: readonly string[];
  group: Grouping;
  focus: string;
  collapse: boolean;

  // Of a comparison.
  measure: Measure | undefined;
  sideBySide: boolean;
  requests: Pair | undefined;
}

export type ChangeView = (change: Partial<View>) => void;

/** What means nothing once the functions are others. */
export const NO_PLACE = { zoom: "", picked: "", details: "", focus: "" } satisfies Partial<View>;

export function lensOf({ hide, group, focus, collapse, shape }: View): Lens {
  return { hide, group, focus, callers: false, collapse, inverted: shape === "inverted" };
}

export function readView(params: URLSearchParams): View {
  const oneOf = <T>(name: string, options: readonly T[]) =>
    options.find((option) => option === params.get(name));
  const sort = params.get("sort") ?? "";
  const [before = 0, after = 0] = (params.get("requests") ?? "").split(",").map(Number);
  return {
    zoom: params.get("zoom") ?? "",
    search: params.get("search") ?? "",
    picked: params.get("function") ?? "",
    details: params.get("details") ?? "",
    sort: {
      column: COLUMNS.find((column) => column === sort.replace(/^-/, "")) ?? "self",
      reversed: sort.startsWith("-"),
    },
    panes: oneOf("show", PANES) ?? "both",
    shape: oneOf("shape", SHAPES) ?? "flame",
    hide: params.getAll("hide").filter(Boolean),
    group: oneOf("group", GROUPINGS) ?? "function",
    focus: params.get("focus") ?? "",
    collapse: params.get("recursion") === "collapse",
    measure: oneOf("measure", MEASURES),
    sideBySide: params.get("sides") === "both",
    requests: before > 0 && after > 0 ? { before, after } : undefined,
  };
}

/** Defaults are left out. */
export function writeView(view: View): URLSearchParams {
  const unless = (value: string, usual: string) => (value === usual ? "" : value);
  const entries = [
    ["zoom", view.zoom],
    ["search", view.search],
    ["function", view.picked],
    ["details", view.details],
    ["sort", unless((view.sort.reversed ? "-" : "") + view.sort.column, "self")],
    ["show", unless(view.panes, "both")],
    ["shape", unless(view.shape, "flame")],
    ...view.hide.map((pattern) => ["hide", pattern]),
    ["group", unless(view.group, "function")],
    ["focus", view.focus],
    ["recursion", view.collapse ? "collapse" : ""],
    ["measure", view.measure ?? ""],
    ["sides", view.sideBySide ? "both" : ""],
    ["requests", view.requests ? `${view.requests.before},${view.requests.after}` : ""],
  ];
  return new URLSearchParams(entries.filter(([, value]) => value));
}

/** Whether a change only edits a search, so that Back undoes it whole and not letter by letter. */
export function editsSearch(before: View, change: Partial<View>): boolean {
  return before.search !== "" && Boolean(change.search);
}
