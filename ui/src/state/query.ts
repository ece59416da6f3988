// Which profiles the server's page shows.
import { formatMatcher, type Matcher, parseSelector } from "../model/selector";
import { MINUTE, type TimeRange } from "../model/time";
import { formatDuration, parseDuration } from "../model/timeText";

export const PAGES = ["services", "explore", "compare"] as const;
export type Page = (typeof PAGES)[number];

/** What the two sides of a comparison can differ in. */
export interface Scope {
  filters: readonly Matcher[];
  range: TimeRange;
}

export interface Query extends Scope {
  tenant: string | undefined;
  page: Page;
  /** Until the user chooses, the page follows the most recently active service. Empty is all. */
  service: string | undefined;
  typeId: string | undefined;
  /** Of a span or a trace. */
  id: string;
  /** What the page "compare" compares with. */
  baseline: Scope;
  /** The label that the cost is broken down by, and the search among its values. */
  by: string;
  values: string;
  /** Of the services. */
  order: "cost" | "change" | "name";
  /** Whether a moving range is reloaded every few seconds. */
  live: boolean;
}

export const DEFAULT_RANGE = { last: 30 * MINUTE };
const BASELINE = "base-";

export function readQuery(params: URLSearchParams): Query {
  const scope = readScope(params, "", DEFAULT_RANGE);
  return {
    ...scope,
    tenant: params.get("tenant") || undefined,
    page: PAGES.find((page) => page === params.get("page")) ?? "explore",
    service: params.get("service") ?? undefined,
    typeId: params.get("type") ?? undefined,
    id: params.get("span") ?? params.get("trace") ?? "",
    baseline: readScope(params, BASELINE, scope.range),
    by: params.get("by") ?? "",
    values: params.get("values") ?? "",
    order: (["change", "name"] as const).find((order) => order === params.get("order")) ?? "cost",
    live: params.get("live") !== "off",
  };
}

function readScope(params: URLSearchParams, prefix: string, usual: TimeRange): Scope {
  const [from, until] = ["from", "until"].map((name) => params.get(prefix + name) ?? "");
  return {
    filters: params.getAll(`${prefix}filter`).flatMap((text) => parseSelector(text) ?? []),
    range: readRange(from!, until!) ?? usual,
  };
}

function readRange(from: string, until: string): TimeRange | undefined {
  if (from.startsWith("now-")) {
    const last = parseDuration(from.slice("now-".length));
    return last === undefined ? undefined : { last };
  }
  const valid = [from, until].every((time) => /^[1-9]\d{0,13}$/.test(time));
  const interval = { from: Number(from), until: Number(until) };
  return valid && interval.from < interval.until ? interval : undefined;
}

/** The relative address of a tenant's page, with nothing else chosen. */
export function homeOf(tenant: string | undefined): string {
  return tenant ? `./?${new URLSearchParams({ tenant }).toString()}` : "./";
}

function writeScope(params: URLSearchParams, prefix: string, scope: Scope, usual: TimeRange) {
  const { filters, range } = scope;
  for (const filter of filters) params.append(`${prefix}filter`, formatMatcher(filter));
  if (!("last" in range)) {
    params.set(`${prefix}from`, String(range.from));
    params.set(`${prefix}until`, String(range.until));
  } else if (!("last" in usual) || range.last !== usual.last) {
    params.set(`${prefix}from`, `now-${formatDuration(range.last)}`);
  }
}

/** Defaults are left out. */
export function writeQuery(query: Query): URLSearchParams {
  const { tenant, page, service, typeId, id, by, values, order, live } = query;
  const params = new URLSearchParams();
  if (tenant !== undefined) params.set("tenant", tenant);
  if (page !== "explore") params.set("page", page);
  if (service !== undefined) params.set("service", service);
  if (typeId !== undefined) params.set("type", typeId);
  if (id) params.set(id.length > 16 ? "trace" : "span", id);
  writeScope(params, "", query, DEFAULT_RANGE);
  if (page === "compare") writeScope(params, BASELINE, query.baseline, query.range);
  if (by) params.set("by", by);
  if (values) params.set("values", values);
  if (order !== "cost") params.set("order", order);
  if (!live) params.set("live", "off");
  return params;
}
