// Which profiles the server's page shows.
import { formatMatcher, type Matcher, parseMatcher } from "../model/selector";
import { MINUTE, type TimeRange } from "../model/time";
import { formatDuration, parseDuration } from "../model/timeText";

export interface Query {
  tenant: string | undefined;
  /** Until the user chooses, the page follows the most recently active service. */
  service: string | undefined;
  typeId: string | undefined;
  filters: readonly Matcher[];
  range: TimeRange;
  /** Whether a moving range is reloaded every few seconds. */
  live: boolean;
}

export const DEFAULT_RANGE = { last: 30 * MINUTE };

export function readQuery(params: URLSearchParams): Query {
  return {
    tenant: params.get("tenant") || undefined,
    service: params.get("service") ?? undefined,
    typeId: params.get("type") ?? undefined,
    filters: params.getAll("filter").flatMap((text) => parseMatcher(text) ?? []),
    range: readRange(params.get("from") ?? "", params.get("until") ?? "") ?? DEFAULT_RANGE,
    live: params.get("live") !== "off",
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

/** Defaults are left out. */
export function writeQuery({
  tenant,
  service,
  typeId,
  filters,
  range,
  live,
}: Query): URLSearchParams {
  const params = new URLSearchParams();
  if (tenant !== undefined) params.set("tenant", tenant);
  if (service !== undefined) params.set("service", service);
  if (typeId !== undefined) params.set("type", typeId);
  for (const filter of filters) params.append("filter", formatMatcher(filter));
  if (!("last" in range)) {
    params.set("from", String(range.from));
    params.set("until", String(range.until));
  } else if (range.last !== DEFAULT_RANGE.last) {
    params.set("from", `now-${formatDuration(range.last)}`);
  }
  if (!live) params.set("live", "off");
  return params;
}
