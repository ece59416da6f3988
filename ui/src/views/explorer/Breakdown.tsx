import { useCallback } from "preact/hooks";
import { fetchLabelNames } from "../../api/catalog";
import type { Call } from "../../api/connect";
import { fetchTimelines } from "../../api/timeline";
import type { Lens } from "../../model/lens";
import { profileType } from "../../model/profileType";
import { wholePattern } from "../../model/search";
import { equals, type Matcher, SERVICE_LABEL, withMatchers } from "../../model/selector";
import { barCount } from "../../model/time";
import { sumOf } from "../../model/trend";
import { formatShare, formatValue } from "../../model/units";
import type { GridSide } from "../../state/explorer";
import { useLoad } from "../../state/load";
import { useStable } from "../../state/stable";
import { Icon, IconButton } from "../common/Icon";
import { Pending } from "../common/Message";
import { Select } from "../common/Select";
import { Sparkline } from "../common/Sparkline";
import type { PageProps } from "./page";

const MOST_VALUES = 200;

export function BreakdownPicker({ state, onChange, side: latest }: PageProps & { side: GridSide }) {
  const side = useStable(latest);
  const [names] = useLoad(
    useCallback((call: Call) => fetchLabelNames(call, side, side.interval), [side]),
  );
  const isOfOne = side.matchers.some(({ name }) => name === SERVICE_LABEL);
  return (
    <Select
      label="Break down by"
      caption="Break down by"
      value={state.by}
      options={["", ...(isOfOne ? [] : [SERVICE_LABEL]), ...(names.value ?? [])]}
      titleOf={(name) => name || "nothing"}
      onChange={(by) => onChange({ by, values: "" })}
    />
  );
}

/** The cost of each value of a label. The search is the server's, so it finds the cheapest too. */
export function Breakdown({
  state,
  onChange,
  side: latest,
  lens,
}: PageProps & { side: GridSide; lens: Lens }) {
  const { by, values: search, filters, range } = state;
  const side = useStable(latest);
  const [load] = useLoad(
    useCallback(
      async (call: Call) => {
        const found: Matcher = { name: by, operator: "=~", value: wholePattern([search]) };
        const selection = search ? { ...side, matchers: [...side.matchers, found] } : side;
        const timelines = await fetchTimelines(call, selection, side.interval, {
          lens,
          by,
          limit: MOST_VALUES,
        });
        const rows = [...timelines].map(([value, bars]) => ({ value, bars, sum: sumOf(bars) }));
        return rows.filter(({ sum }) => sum > 0).sort((a, b) => b.sum - a.sum);
      },
      [side, lens, by, search],
    ),
  );
  const { unit, averaged } = profileType(side.typeId);
  const rows = load.value ?? [];
  const whole = sumOf(rows.map(({ sum }) => sum));
  const top = Math.max(...rows.map(({ bars }) => Math.max(...bars)));
  const filled = Array.from({ length: barCount(side.interval) }, (_, bar) =>
    rows.some(({ bars }) => bars[bar]),
  );
  const divisor = averaged ? filled.filter(Boolean).length : 1;
  return (
    <div class="breakdown" role="group" aria-label={`By ${by}`}>
      <label class="search">
        <Icon name="search" />
        <input
          type="search"
          aria-label={`Search the values of ${by}`}
          placeholder={`Search ${by}`}
          value={search}
          onInput={(event) => onChange({ values: event.currentTarget.value })}
        />
      </label>
      {load.state !== "ready" && <Pending load={load} title="Breaking it down…" />}
      {load.state === "ready" && rows.length === 0 && (
        <p class="pending hint">No value has samples here.</p>
      )}
      <ul>
        {rows.map(({ value, bars, sum }) => {
          const only = withMatchers(filters, equals(by, value));
          const others = withMatchers(filters, { name: by, operator: "!=", value });
          const title = value || "(none)";
          return (
            <li key={value}>
              <button
                type="button"
                class="name"
                title={`Show only ${title}`}
                onClick={() => onChange({ filters: only, values: "" })}
              >
                {title}
              </button>
              <Sparkline values={bars} top={top} />
              <span class="amount">{formatValue(sum / divisor, unit)}</span>
              <span class="hint">
                {!search && rows.length < MOST_VALUES && formatShare(sum, whole)}
              </span>
              <IconButton
                icon="minus"
                label={`Leave out ${title}`}
                onClick={() => onChange({ filters: others })}
              />
              <IconButton
                icon="compare"
                label={`Compare ${title} with the others`}
                onClick={() =>
                  onChange({
                    page: "compare",
                    filters: only,
                    baseline: { filters: others, range },
                    measure: "share",
                    details: "",
                  })
                }
              />
            </li>
          );
        })}
      </ul>
      {rows.length >= MOST_VALUES && (
        <p class="hint">These are the {MOST_VALUES} costliest. Search for the others.</p>
      )}
    </div>
  );
}
