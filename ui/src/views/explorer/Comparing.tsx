import type { ComponentChildren } from "preact";
import { type Matcher, SERVICE_LABEL, withMatchers } from "../../model/selector";
import { type Grid, widen } from "../../model/time";
import { levelsOf } from "../../model/timeline";
import { ROOT } from "../../model/tree";
import { formatValue } from "../../model/units";
import type { Choice, Result, SideResult } from "../../state/explorer";
import type { Scope } from "../../state/query";
import { IconButton } from "../common/Icon";
import { Message } from "../common/Message";
import { Analysis } from "../profile/Analysis";
import { LensChips } from "../profile/LensMenu";
import { Filters } from "./Filters";
import { FunctionTimeline } from "./FunctionTimeline";
import type { PageProps } from "./page";
import { RangePicker } from "./RangePicker";
import { Timeline } from "./Timeline";

interface Props extends PageProps {
  choice: Choice;
  grid: Grid;
  result: Result | undefined;
  /** What stands in for a result that is not there. */
  children: ComponentChildren;
}

/** Two sets of profiles, and what differs between them. */
export function Comparing({ choice, grid, result, children, ...page }: Props) {
  const { state, onChange } = page;
  const { baseline } = state;
  const compared = result?.baseline && result;
  const { tree, baseline: before } = compared?.profile.graph ?? {};
  const totals = { Before: before?.total[ROOT], After: tree?.total[ROOT] };
  const empty = Object.entries(totals).flatMap(([title, total]) => (total === 0 ? [title] : []));
  const service = choice.matchers.filter(({ name }) => choice.service && name === SERVICE_LABEL);
  const levels = [compared, compared?.baseline].flatMap((side) =>
    side ? levelsOf(side.timeline) : [],
  );
  const common = { choice: { ...choice, matchers: service }, grid, top: Math.max(0, ...levels) };
  const sides = (
    <div class="sides">
      <SideCard
        {...common}
        title="Before"
        scope={baseline}
        loaded={compared?.baseline}
        total={totals.Before}
        onChange={(change) => onChange({ baseline: { ...baseline, ...change } })}
      />
      <SideCard
        {...common}
        title="After"
        scope={state}
        loaded={compared}
        total={totals.After}
        onChange={onChange}
      />
    </div>
  );
  const narrowBoth = (matcher: Matcher) =>
    onChange({
      filters: withMatchers(state.filters, matcher),
      baseline: { ...baseline, filters: withMatchers(baseline.filters, matcher) },
    });
  const isWhole = compared && empty.length === 0;
  return (
    <>
      {!(isWhole && state.details) && sides}
      {!compared && children}
      {compared && !isWhole && (
        <Message
          icon="clock"
          title={empty.length > 1 ? "Neither side has samples" : `“${empty[0]!}” has no samples`}
        >
          <p>There is nothing to compare. Choose another time or other filters above.</p>
          <LensChips view={state} onChange={onChange} />
        </Message>
      )}
      {isWhole && (
        <Analysis loaded={compared} view={state} onChange={onChange} onFilter={narrowBoth}>
          {state.details && <FunctionTimeline {...page} result={compared} />}
        </Analysis>
      )}
    </>
  );
}

interface SideProps {
  title: string;
  choice: Choice;
  grid: Grid;
  top: number;
  scope: Scope;
  loaded: SideResult | undefined;
  total: number | undefined;
  onChange: (change: Partial<Scope>) => void;
}

function SideCard({
  title,
  choice,
  grid,
  top,
  scope: { filters, range },
  loaded,
  total,
  onChange,
}: SideProps) {
  const interval = loaded?.side.interval ?? grid;
  return (
    <section class="card side" aria-label={title}>
      <div class="card-head">
        <h2>{title}</h2>
        <p class="hint">
          {loaded && total !== undefined && formatValue(total, loaded.timeline.type.unit)}
        </p>
        <RangePicker range={range} interval={interval} onChange={(to) => onChange({ range: to })} />
        <IconButton
          icon="zoomOut"
          label={`Double the time range ${title.toLowerCase()}`}
          onClick={() => onChange({ range: widen(range, Date.now()) })}
        />
      </div>
      <Filters
        label={`Filter ${title.toLowerCase()}`}
        side={{ ...choice, matchers: [...choice.matchers, ...filters], interval }}
        filters={filters}
        onChange={(to) => onChange({ filters: to })}
      />
      {loaded && (
        <Timeline
          top={top}
          timeline={loaded.timeline}
          markers={loaded.markers}
          onSelect={(to) => onChange({ range: to })}
        />
      )}
    </section>
  );
}
