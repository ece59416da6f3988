import { formatLevel } from "../../model/profileType";
import type { Interval } from "../../model/time";
import { levelsOf, sumOver, type Timeline as Data } from "../../model/timeline";
import { describeDuration } from "../../model/timeText";
import { formatValue } from "../../model/units";
import { Timeline } from "./Timeline";

export function TimelineCard(props: { timeline: Data; onSelect: (interval: Interval) => void }) {
  const { timeline } = props;
  const { type, grid } = timeline;
  return (
    <section class="card timeline-card" aria-label="Timeline">
      <div class="timeline-head">
        <dl class="figures">
          <div>
            <dt>{type.snapshot ? `${type.title}, summed` : type.title}</dt>
            <dd>{formatValue(sumOver(timeline, grid), type.unit)}</dd>
          </div>
          <div>
            <dt>Peak</dt>
            <dd>{formatLevel(type, Math.max(...levelsOf(timeline)))}</dd>
          </div>
        </dl>
        <p class="hint">{describeDuration(grid.step)} a bar · drag to choose a range</p>
      </div>
      <Timeline {...props} />
    </section>
  );
}
