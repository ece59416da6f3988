import { chooseBaseline } from "../../api/changes";
import { type Matcher, SERVICE_LABEL } from "../../model/selector";
import type { Interval } from "../../model/time";
import { ROOT } from "../../model/tree";
import type { Result } from "../../state/explorer";
import { useAction } from "../../state/load";
import { Icon } from "../common/Icon";
import { Banner } from "../common/Message";
import { Analysis } from "../profile/Analysis";
import { isEmpty } from "../profile/shown";
import { Annotations } from "./Annotations";
import { Breakdown, BreakdownPicker } from "./Breakdown";
import { EmptyRange } from "./EmptyRange";
import { FunctionTimeline } from "./FunctionTimeline";
import type { PageProps } from "./page";
import { TimelineCard } from "./TimelineCard";

interface Props extends PageProps {
  result: Result;
  stored: Interval;
  onRefresh: () => void;
}

/** One set of profiles: over time, by label and by stack. */
export function Exploring({ result, stored, onRefresh, ...page }: Props) {
  const { state, onChange } = page;
  const { side, choice, timeline, markers, profile, lens } = result;
  const { run, failure } = useAction();
  const explain = (interval: Interval, at?: number) =>
    run(async (call) => {
      const { before, after } = await chooseBaseline(call, { ...side, interval }, at);
      const scopeOf = ({ matchers, interval: range }: typeof before) => ({
        range,
        filters: matchers.filter(({ name }: Matcher) => !choice.service || name !== SERVICE_LABEL),
      });
      onChange({
        ...scopeOf(after),
        baseline: scopeOf(before),
        page: "compare",
        zoom: "",
        details: "",
      });
    });

  if (isEmpty(profile)) return <EmptyRange {...page} result={result} stored={stored} />;
  return (
    <Analysis loaded={result} view={state} onChange={onChange}>
      {failure && <Banner>No baseline can be chosen: {failure}</Banner>}
      {state.details ? (
        <FunctionTimeline {...page} result={result} />
      ) : (
        <TimelineCard
          timeline={timeline}
          markers={markers}
          total={profile.graph.tree.total[ROOT]!}
          onSelect={(range) => onChange({ range })}
          onExplain={explain}
          tools={
            <>
              <BreakdownPicker {...page} side={side} />
              <Annotations result={result} onSaved={onRefresh} />
              <button
                type="button"
                class="button"
                title="Compare this range with the time before it"
                onClick={() => explain(side.interval)}
              >
                <Icon name="compare" />
                What changed?
              </button>
            </>
          }
        >
          {state.by && <Breakdown {...page} side={side} lens={lens} />}
        </TimelineCard>
      )}
    </Analysis>
  );
}
