import { useCallback, useRef } from "preact/hooks";
import { fetchServices, fetchStoredInterval, type Services } from "../api/catalog";
import type { Call } from "../api/connect";
import { follow, type Followed } from "../model/following";
import { gridOf, presentTime, SECOND } from "../model/time";
import type { Grid, Interval, TimeRange } from "../model/time";
import { useLoad } from "./load";

/** What there is to choose from in a range. */
export interface Catalog {
  range: TimeRange;
  grid: Grid;
  stored: Interval;
  /** Those of the range, or of all time if it is empty. */
  services: Services;
  followed: Followed;
}

/** Two uploads of the slowest common agent. */
const RECENT = 30 * SECOND;

async function loadCatalog(call: Call, range: TimeRange, now: number, before?: Followed) {
  const stored = await fetchStoredInterval(call);
  if (!stored) return undefined;
  const grid = gridOf(range, presentTime(now, stored.until - 1));
  const lastOfStored = (length: number) => {
    const from = Math.max(stored.until - length, stored.from);
    return fetchServices(call, { from, until: stored.until });
  };
  const [inRange, recent, newest] = await Promise.all([
    fetchServices(call, grid),
    lastOfStored(RECENT),
    lastOfStored(1),
  ]);
  const services = inRange.size > 0 ? inRange : await fetchServices(call, stored);
  const activity = { all: [...services.keys()], recent: [...recent.keys()] };
  const followed = follow({ ...activity, newest: [...newest.keys()] }, before);
  return { range, grid, stored, services, followed };
}

/** Loads again when `range` or `refreshedAt` changes. The value is undefined on an empty server. */
export function useCatalog(range: TimeRange, refreshedAt: number) {
  const followed = useRef<Followed>();
  const result = useLoad<Catalog | undefined>(
    useCallback(
      (call: Call) => loadCatalog(call, range, Math.max(refreshedAt, Date.now()), followed.current),
      [range, refreshedAt],
    ),
  );
  followed.current = result[0].value?.followed;
  return result;
}
