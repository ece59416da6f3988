import { type Grid, widen } from "../../model/time";
import { IconButton } from "../common/Icon";
import type { PageProps } from "./page";
import { RangePicker } from "./RangePicker";

export function TimeControls({
  state,
  onChange,
  grid,
  onRefresh,
}: PageProps & { grid: Grid; onRefresh: () => void }) {
  const { page, range, live } = state;
  return (
    <>
      {page !== "compare" && (
        <>
          <RangePicker range={range} interval={grid} onChange={(to) => onChange({ range: to })} />
          <IconButton
            icon="zoomOut"
            label="Double the time range"
            onClick={() => onChange({ range: widen(range, Date.now()) })}
          />
        </>
      )}
      <IconButton icon="refresh" label="Refresh" onClick={onRefresh} />
      {"last" in range && (
        <button
          type="button"
          class="button live"
          title="Refresh every few seconds"
          aria-pressed={live}
          onClick={() => onChange({ live: !live })}
        >
          <span class="dot" />
          Live
        </button>
      )}
    </>
  );
}
