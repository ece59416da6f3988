import { barsInterval, type Interval, lengthOf } from "../../model/time";
import { levelsOf, type Marker, type Timeline } from "../../model/timeline";
import { formatTime } from "../../model/timeText";
import { spikesIn } from "../../model/trend";
import { MARGINS } from "../../render/timeline";
import { Icon, type IconName } from "../common/Icon";

export interface FlagsProps {
  timeline: Timeline;
  markers: readonly Marker[];
  /** Asks what changed in an interval, or at a moment. */
  onExplain?: (interval: Interval, at?: number) => void;
}

interface Flag extends Omit<Marker, "id"> {
  icon: IconName;
  explain: () => void;
}

/** A rise that begins so near a marker is that marker's. */
const NEAR_BARS = 2;

/** Deploys, annotations and spikes, above the bars. */
export function Flags({ timeline, markers, onExplain }: FlagsProps) {
  const { grid } = timeline;
  const marked = markers.map((marker): Flag => ({
    ...marker,
    icon: marker.id ? "note" : "flag",
    explain: () => onExplain?.(grid, marker.time),
  }));
  const spikes = (onExplain ? spikesIn(levelsOf(timeline)) : [])
    .map(([first, last]) => barsInterval(grid, first, last))
    .filter(
      ({ from }) => !markers.some(({ time }) => Math.abs(time - from) <= NEAR_BARS * grid.step),
    )
    .map((interval): Flag => ({
      time: interval.from,
      text: "Spike",
      description: "Spike",
      icon: "spike",
      explain: () => onExplain?.(interval),
    }));
  const flags = [...marked, ...spikes].sort((a, b) => a.time - b.time);
  const placeOf = (time: number) => (100 * (time - grid.from)) / lengthOf(grid);
  return (
    <div class="flags" style={{ ...MARGINS, top: 2 }}>
      {flags.map(({ time, text, description, icon, explain }, index) => {
        const left = placeOf(time);
        const isLast = index === flags.length - 1;
        const looksBack = isLast && left > 88 && placeOf(flags[index - 1]?.time ?? 0) < 70;
        const room = looksBack ? 16 : placeOf(flags[index + 1]?.time ?? grid.until) - left;
        const label = `${description} at ${formatTime(time)}${onExplain ? ": what changed?" : ""}`;
        return (
          <div
            key={index}
            class={`flag of-${icon}${looksBack ? " back" : ""}`}
            style={{ left: `${looksBack ? left - room : left}%`, width: `${room}%` }}
          >
            <button
              type="button"
              title={label}
              aria-label={label}
              disabled={!onExplain}
              onClick={explain}
            >
              <Icon name={icon} />
              <span>{text}</span>
            </button>
          </div>
        );
      })}
    </div>
  );
}
