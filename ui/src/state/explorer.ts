// Turns a query into what the server's page shows, and keeps that up to date.
import { useCallback, useEffect, useMemo, useState } from "preact/hooks";
import type { Call } from "../api/connect";
import { fetchProfile } from "../api/profile";
import type { Selection } from "../api/querier";
import { fetchBars } from "../api/timeline";
import type { Profile } from "../model/profile";
import { defaultType, profileType } from "../model/profileType";
import { equals, SERVICE_LABEL } from "../model/selector";
import { MINUTE, SECOND, stepOf, type TimeRange } from "../model/time";
import type { Timeline } from "../model/timeline";
import { type Catalog, useCatalog } from "./catalog";
import { type Load, useLoad } from "./load";
import type { Query } from "./query";
import { useStable } from "./stable";

/** A query's selection, with the page's own choices where the user made none. */
export interface Choice extends Selection {
  service: string;
}

export interface Result {
  choice: Choice;
  range: TimeRange;
  profile: Profile;
  timeline: Timeline;
}

export interface Explorer {
  catalog: Load<Catalog | undefined>;
  choice: Choice | undefined;
  result: Load<Result>;
  /** Whether `result` answers an earlier query, and the answer to this one is on its way. */
  outdated: boolean;
  refresh: () => void;
}

const QUICKEST_POLL = 2 * SECOND;

export function useExplorer(query: Query): Explorer {
  const [refreshedAt, setRefreshedAt] = useState(Date.now);
  const refresh = useCallback(() => setRefreshedAt((at) => Math.max(at + 1, Date.now())), []);
  const range = useStable(query.range);
  const [catalog, catalogBusy] = useCatalog(range, refreshedAt);
  const choice = useStable(catalog.value && choose(query, catalog.value));
  const loader = useMemo(() => {
    const known = catalog.value;
    return known && choice && ((call: Call) => loadResult(call, choice, known));
  }, [catalog.value, choice]);
  const [result, resultBusy] = useLoad(loader);

  const busy = catalogBusy || resultBusy;
  const waiting = catalog.state === "failed" || !catalog.value;
  // Each try would bring the browser's password prompt back.
  const refused = catalog.state === "failed" && catalog.refused !== undefined;
  useTimer(refresh, busy || refused ? undefined : waiting ? QUICKEST_POLL : pollInterval(query));

  const outdated = busy && (result.value?.choice !== choice || result.value?.range !== range);
  return { catalog, choice, result, outdated, refresh };
}

function choose(query: Query, { services, followed }: Catalog): Choice {
  const service = query.service ?? followed.service ?? "";
  return {
    service,
    typeId: query.typeId ?? defaultType(services.get(service) ?? []),
    matchers: [equals(SERVICE_LABEL, service), ...query.filters],
  };
}

async function loadResult(call: Call, choice: Choice, { range, grid }: Catalog): Promise<Result> {
  const [profile, values] = await Promise.all([
    fetchProfile(call, choice, grid),
    fetchBars(call, choice, grid),
  ]);
  const timeline = { type: profileType(choice.typeId), grid, values, averaged: profile.averaged };
  return { choice, range, profile, timeline };
}

/** Longer ranges cost more and change less. */
function pollInterval({ range, live }: Query): number | undefined {
  if (!live || !("last" in range)) return undefined;
  return Math.min(Math.max(stepOf(range) / 5, QUICKEST_POLL), MINUTE);
}

/** Calls `action` after `delay`, but not before the tab is in view. */
function useTimer(action: () => void, delay: number | undefined): void {
  useEffect(() => {
    if (delay === undefined) return undefined;
    const timer = setTimeout(() => {
      if (document.hidden) document.addEventListener("visibilitychange", action, { once: true });
      else action();
    }, delay);
    return () => {
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", action);
    };
  }, [action, delay]);
}
