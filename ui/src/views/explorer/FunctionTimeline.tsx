import { useCallback, useMemo } from "preact/hooks";
import { fetchMarkers } from "../../api/changes";
import type { Call } from "../../api/connect";
import { fetchBars } from "../../api/timeline";
import { formatMatcher } from "../../model/selector";
import { gridOf } from "../../model/time";
import { meanOf, sumOf } from "../../model/trend";
import type { GridSide, Result } from "../../state/explorer";
import { useLoad } from "../../state/load";
import { useStable } from "../../state/stable";
import { Pending } from "../common/Message";
import { Breakdown, BreakdownPicker } from "./Breakdown";
import type { PageProps } from "./page";
import { TimelineCard } from "./TimelineCard";

/** What holds both sides of a comparison. */
function spanOf({ side, baseline }: Result): GridSide {
  if (!baseline) return side;
  const others = baseline.side.matchers.map(formatMatcher);
  const [one, other] = [side.interval, baseline.side.interval];
  return {
    ...side,
    matchers: side.matchers.filter((matcher) => others.includes(formatMatcher(matcher))),
    interval: gridOf(
      { from: Math.min(one.from, other.from), until: Math.max(one.until, other.until) },
      0,
    ),
  };
}

/** The cost of the function whose page is open, over time and by label. */
export function FunctionTimeline({ result, ...page }: PageProps & { result: Result }) {
  const { timeline, profile, baseline } = result;
  const name = page.state.details;
  const side = useStable(spanOf(result));
  const lens = useMemo(() => ({ ...result.lens, focus: name }), [result.lens, name]);
  const [load] = useLoad(
    useCallback(
      async (call: Call) => {
        const grid = side.interval;
        const [values, markers] = await Promise.all([
          fetchBars(call, side, grid, lens),
          fetchMarkers(call, side),
        ]);
        return { grid, values, markers };
      },
      [side, lens],
    ),
  );
  if (load.state !== "ready") {
    return (
      <div class="card">
        <Pending load={load} title="Following it over time…" />
      </div>
    );
  }
  const { grid, values, markers } = load.value;
  const own = profile.functions.find((row) => row.name === name)?.total ?? 0;
  return (
    <TimelineCard
      timeline={{ ...timeline, grid, values }}
      markers={markers}
      total={!baseline ? own : timeline.averaged ? meanOf(values) : sumOf(values)}
      onSelect={(range) => page.onChange({ range })}
      tools={<BreakdownPicker {...page} side={side} />}
    >
      {page.state.by && <Breakdown {...page} side={side} lens={lens} />}
    </TimelineCard>
  );
}
