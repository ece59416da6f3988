import type { ComponentChildren } from "preact";
import { formatLevel, levelsOf } from "../../model/timeline";
import { describeDuration } from "../../model/timeText";
import { formatValue } from "../../model/units";
import { Timeline, type TimelineProps } from "./Timeline";

interface Props extends TimelineProps {
  /** Of the whole range, which for an average the bars do not add up to. */
  total: number;
  tools: ComponentChildren;
  children?: ComponentChildren;
}

export function TimelineCard({ total, tools, children, ...props }: Props) {
  const { timeline } = props;
  const { type, grid } = timeline;
  return (
    <section class="card timeline-card" aria-label="Timeline">
      <div class="card-head">
        <dl class="figures">
          <div>
            <dt>{timeline.averaged ? `${type.title}, on average` : type.title}</dt>
            <dd>{formatValue(total, type.unit)}</dd>
          </div>
          <div>
            <dt>Peak</dt>
            <dd>{formatLevel(timeline, Math.max(...levelsOf(timeline)))}</dd>
          </div>
        </dl>
        <p class="hint">{describeDuration(grid.step)} a bar · drag to choose a range</p>
        {tools}
      </div>
      <Timeline {...props} />
      {children}
    </section>
  );
}
