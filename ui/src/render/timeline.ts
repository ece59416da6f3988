// The timeline's bars and axes. What the pointer does with them is in views/explorer/Timeline.tsx.
import uPlot from "uplot";
import { barsInterval, DAY, lengthOf, MINUTE } from "../model/time";
import { formatLevel, levelsOf, type Timeline } from "../model/timeline";
import { formatClock, formatDay } from "../model/timeText";
import { FONT_FAMILY } from "./font";
import type { Palette } from "./palette";

/** The room around the bars, in CSS pixels. */
export const MARGINS = { top: 24, right: 26, bottom: 26, left: 78 };

const POWERS_OF_TWO = Array.from({ length: 60 }, (_, power) => 2 ** power);

export function drawTimeline(
  parent: HTMLElement,
  timeline: Timeline,
  size: { width: number; height: number },
  palette: Palette,
  leastTop = 0,
): uPlot {
  const { type, grid } = timeline;
  const levels = levelsOf(timeline);
  const starts = levels.map((_, bar) => barsInterval(grid, bar).from);
  const axis = {
    stroke: palette.axis,
    font: `11px ${FONT_FAMILY}`,
    ticks: { show: false },
    grid: { stroke: palette.grid, width: 1 },
  };
  const options: uPlot.Options = {
    ...size,
    ms: 1,
    padding: [MARGINS.top, MARGINS.right, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { range: [grid.from, grid.until] },
      y: { range: (_plot, _min, max) => [0, Math.max(max, leastTop) * 1.05 || 1] },
    },
    axes: [
      { ...axis, size: MARGINS.bottom, space: 90, values: timeLabels },
      {
        ...axis,
        size: MARGINS.left,
        space: 22,
        gap: 8,
        values: (_plot, ticks) => ticks.map((tick) => (tick ? formatLevel(timeline, tick) : "0")),
        ...(type.unit === "bytes" && { incrs: POWERS_OF_TWO }),
      },
    ],
    series: [
      {},
      {
        fill: palette.bar,
        width: 0,
        points: { show: false },
        paths: (plot) => ({ fill: barsPath(plot, timeline, levels) }),
      },
    ],
  };
  return new uPlot(options, [starts, levels], parent);
}

function timeLabels(_plot: uPlot, ticks: number[], _axis: number, _space: number, step: number) {
  return ticks.map((tick) => {
    const midnight = formatClock(tick) === "00:00:00";
    return step >= DAY || midnight ? formatDay(tick) : formatClock(tick, step < MINUTE);
  });
}

/** uPlot's own bars are centred on their points and all of one width. Ours span their intervals. */
function barsPath(plot: uPlot, { grid }: Timeline, levels: number[]): Path2D {
  const path = new Path2D();
  const pixel = Math.round(uPlot.pxRatio);
  const gap = (plot.bbox.width * grid.step) / lengthOf(grid) >= 3 * pixel ? pixel : 0;
  const floor = Math.round(plot.valToPos(0, "y", true));
  levels.forEach((level, bar) => {
    if (!level) return;
    const { from, until } = barsInterval(grid, bar);
    const left = Math.round(plot.valToPos(from, "x", true));
    const width = Math.max(Math.round(plot.valToPos(until, "x", true)) - left - gap, pixel);
    const height = Math.max(floor - Math.round(plot.valToPos(level, "y", true)), 2 * pixel);
    path.roundRect(left, floor - height, width, height, [2 * pixel, 2 * pixel, 0, 0]);
  });
  return path;
}
