import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { barAt, barsInterval, type Interval, lengthOf } from "../../model/time";
import { formatLevel, levelOver, sumOver, type Timeline as Data } from "../../model/timeline";
import { describeInterval } from "../../model/timeText";
import { formatValue } from "../../model/units";
import { PALETTES } from "../../render/palette";
import { drawTimeline, MARGINS } from "../../render/timeline";
import { useTheme } from "../../state/theme";
import { type Point, Tooltip } from "../common/Tooltip";
import { useSize } from "../common/useSize";
import { Flags, type FlagsProps } from "./Flags";

export interface TimelineProps extends FlagsProps {
  /** A level that the axis must reach, so that two timelines can share a scale. */
  top?: number;
  onSelect: (interval: Interval) => void;
}

/** A click picks a bar, and a drag the bars under it, whole. */
export function Timeline({ onSelect, top, ...flags }: TimelineProps) {
  const { timeline } = flags;
  const { grid } = timeline;
  const plot = useRef<HTMLDivElement>(null);
  const size = useSize(plot);
  const palette = PALETTES[useTheme()];
  useLayoutEffect(() => {
    if (!plot.current || size.width === 0) return undefined;
    const chart = drawTimeline(plot.current, timeline, size, palette, top);
    return () => chart.destroy();
  }, [timeline, size, palette, top]);

  const bars = useRef<HTMLDivElement>(null);
  const [pointer, setPointer] = useState<Point>();
  // A time and not a bar, as a refresh may shift the bars during a drag.
  const [dragStart, setDragStart] = useState<number>();
  const timeAt = (x: number) => {
    const { left, width } = bars.current?.getBoundingClientRect() ?? { left: 0, width: 1 };
    return grid.from + ((x - left) / width) * lengthOf(grid);
  };
  const intervalTo = (x: number) =>
    barsInterval(grid, barAt(grid, dragStart ?? timeAt(x)), barAt(grid, timeAt(x)));
  const end = () => {
    setDragStart(undefined);
    setPointer(undefined);
  };
  const marked = pointer && intervalTo(pointer.x);
  const percent = (length: number) => `${(100 * length) / lengthOf(grid)}%`;

  return (
    <div class="timeline">
      <div class="timeline-plot" ref={plot} />
      <div
        class="timeline-bars"
        ref={bars}
        role="img"
        aria-label={`Timeline of ${describeInterval(grid)}`}
        style={MARGINS}
        onPointerDown={(event) => {
          if (event.button !== 0) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          setDragStart(timeAt(event.x));
        }}
        onPointerMove={({ x, y }) => setPointer({ x, y })}
        onPointerUp={({ x }) => {
          if (dragStart !== undefined) onSelect(intervalTo(x));
          end();
        }}
        onPointerLeave={end}
        onPointerCancel={end}
      >
        {marked && (
          <div
            class={dragStart === undefined ? "timeline-mark" : "timeline-mark dragging"}
            style={{ left: percent(marked.from - grid.from), width: percent(lengthOf(marked)) }}
          />
        )}
      </div>
      <Flags {...flags} />
      {marked && (
        <Tooltip at={pointer}>
          <p class="tooltip-title">{describeCost(timeline, marked)}</p>
          <p class="tooltip-hint">{describeInterval(marked)}</p>
        </Tooltip>
      )}
    </div>
  );
}

function describeCost(timeline: Data, interval: Interval): string {
  const sum = sumOver(timeline, interval);
  if (sum === 0) return "No samples";
  const level = formatLevel(timeline, levelOver(timeline, interval));
  if (!timeline.averaged) return `${level} · ${formatValue(sum, timeline.type.unit)}`;
  return lengthOf(interval) > timeline.grid.step ? `Up to ${level}` : `${level} on average`;
}
