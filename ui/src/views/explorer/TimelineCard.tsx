import type { Interval } from "../../model/time";
import { formatLevel, levelsOf, type Timeline as Data } from "../../model/timeline";
import { describeDuration } from "../../model/timeText";
import { formatValue } from "../../model/units";
import { Timeline } from "./Timeline";

interface Props {
  timeline: Data;
  /** Of the whole range, which for an average the bars do not add up to. */
  total: number;
  onSelect: (interval: Interval) => void;
}

export function TimelineCard({ timeline, total, onSelect }: Props) {
  const { type, grid } = timeline;
  return (
    <section class="card timeline-card" aria-label="Timeline">
      <div class="timeline-head">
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
      </div>
      <Timeline timeline={timeline} onSelect={onSelect} />
    </section>
  );
}
