// Turns a query into what the server's page shows, and keeps that up to date.
import { useCallback, useEffect, useMemo, useState } from "preact/hooks";
import { fetchMarkers } from "../api/changes";
import type { Call } from "../api/connect";
import type { Selection, Side } from "../api/querier";
import { loadProfile, type Source } from "../api/source";
import { storedSource } from "../api/storedSource";
import { fetchBars } from "../api/timeline";
import type { Lens } from "../model/lens";
import type { Profile } from "../model/profile";
import { defaultType, profileType } from "../model/profileType";
import { equals, type Matcher, SERVICE_LABEL } from "../model/selector";
import { type Grid, gridOf, MINUTE, SECOND, stepOf, type TimeRange } from "../model/time";
import type { Marker, Timeline } from "../model/timeline";
import { type Catalog, useCatalog } from "./catalog";
import { type Load, useLoad } from "./load";
import type { Query } from "./query";
import { useStable } from "./stable";

/** A query's selection, with the page's own choices where the user made none. */
export interface Choice extends Selection {
  /** Empty for all. */
  service: string;
}

export interface GridSide extends Side {
  interval: Grid;
}

export interface SideResult {
  side: GridSide;
  timeline: Timeline;
  markers: Marker[];
}

export interface Result extends SideResult {
  choice: Choice;
  range: TimeRange;
  baseline: SideResult | undefined;
  source: Source;
  lens: Lens;
  profile: Profile;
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

export function useExplorer(query: Query, wanted: Lens): Explorer {
  const [refreshedAt, setRefreshedAt] = useState(Date.now);
  const poll = useCallback(() => setRefreshedAt((at) => Math.max(at + 1, Date.now())), []);
  const range = useStable(query.range);
  const lens = useStable(wanted);
  const [catalog, catalogBusy] = useCatalog(range, refreshedAt);
  const known = catalog.value;
  const choice = useStable(known && choose(query, known));

  // What loads from a source does so again when a bar is added, or on request; not at every poll.
  const [requests, setRequests] = useState(0);
  const subject = useStable(
    known && choice && query.page !== "services"
      ? { choice, range: known.range, requests, ...sidesOf(query, choice, known.grid) }
      : undefined,
  );
  const source = useMemo(
    () => subject && storedSource(subject.choice.service || "all", subject.after, subject.before),
    [subject],
  );
  const loader = useMemo(
    () => known && subject && source && ((call: Call) => loadResult(call, subject, source, lens)),
    [known, subject, source, lens],
  );
  const [result, resultBusy] = useLoad(loader);

  const busy = catalogBusy || resultBusy;
  const waiting = catalog.state === "failed" || !known;
  // Each try would bring the browser's password prompt back.
  const refused = catalog.state === "failed" && catalog.refused !== undefined;
  useTimer(poll, busy || refused ? undefined : waiting ? QUICKEST_POLL : pollInterval(query));

  const shown = result.value;
  const isCurrent = shown?.source.key === source?.key && shown?.range === range;
  const refresh = () => {
    setRequests(requests + 1);
    poll();
  };
  return {
    catalog,
    choice,
    result,
    outdated: busy && !(isCurrent && shown.lens === lens),
    refresh,
  };
}

function matchersOf(service: string, filters: readonly Matcher[]): Matcher[] {
  return service ? [equals(SERVICE_LABEL, service), ...filters] : [...filters];
}

/** A trace crosses services, so one that is asked for is looked for in all. */
function choose(query: Query, { services, followed }: Catalog): Choice {
  const service = query.service ?? (query.id ? "" : (followed.service ?? ""));
  return {
    service,
    typeId: query.typeId ?? defaultType(typesOf(services, service)),
    matchers: matchersOf(service, query.filters),
    id: query.id,
  };
}

export function typesOf(services: Catalog["services"], service: string): readonly string[] {
  return service
    ? (services.get(service) ?? [])
    : [...new Set([...services.values()].flat())].sort();
}

interface Sides {
  after: GridSide;
  before: GridSide | undefined;
}

function sidesOf({ page, baseline, range }: Query, choice: Choice, grid: Grid): Sides {
  const now = "last" in range ? grid.until - 1 : Date.now();
  const matchers = matchersOf(choice.service, baseline.filters);
  return {
    after: { ...choice, interval: grid },
    before:
      page === "compare"
        ? { ...choice, matchers, interval: gridOf(baseline.range, now) }
        : undefined,
  };
}

async function loadSide(call: Call, side: GridSide, lens: Lens): Promise<SideResult> {
  const [type, grid] = [profileType(side.typeId), side.interval];
  const [values, markers] = await Promise.all([
    fetchBars(call, side, grid, lens),
    fetchMarkers(call, side),
  ]);
  return { side, markers, timeline: { type, grid, values, averaged: type.averaged } };
}

async function loadResult(
  call: Call,
  { choice, range, after, before }: Sides & Pick<Result, "choice" | "range">,
  source: Source,
  lens: Lens,
): Promise<Result> {
  const [profile, own, baseline] = await Promise.all([
    loadProfile(call, source, lens),
    loadSide(call, after, lens),
    before && loadSide(call, before, lens),
  ]);
  return { ...own, choice, range, baseline, source, lens, profile };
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
