import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Comparison, noveltyOf } from "../../model/comparison";
import { withoutPath } from "../../model/frames";
import {
  type Column,
  type Cost,
  costChange,
  type FunctionCost,
  type Sort,
  sortFunctions,
} from "../../model/functions";
import type { Profile } from "../../model/profile";
import { nameTest } from "../../model/search";
import { ROOT } from "../../model/tree";
import { countOf, formatChange, formatShare, formatValue } from "../../model/units";
import { paintOf, PALETTES } from "../../render/palette";
import { useTheme } from "../../state/theme";
import type { View } from "../../state/view";
import { Icon } from "../common/Icon";
import { useDeferred } from "../common/useDeferred";
import { useSize } from "../common/useSize";

interface Props {
  profile: Profile;
  comparison: Comparison | undefined;
  view: View;
  /** The function that the graph is zoomed to, which is scrolled into view. */
  zoomed: string | undefined;
  /** The function that is pointed at in the graph. */
  pointed: string | undefined;
  onChange: (change: Partial<View>) => void;
}

/** As in styles/table.css. */
const ROW_HEIGHT = 28;
/** Rows beyond each edge, for the Tab key and a quick scroll to land on. */
const SPARE_ROWS = 8;

/** Only the rows in view exist. Two empty ones stand in for the rest. */
export function FunctionTable({ profile, comparison, view, zoomed, pointed, onChange }: Props) {
  const { picked, sort } = view;
  const search = useDeferred(view.search);
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  const [scrollTop, setScrollTop] = useState(0);

  const { column, reversed } = sort;
  const sorted = useMemo(
    () => sortFunctions(profile.functions, { column, reversed }, comparison),
    [profile, comparison, column, reversed],
  );
  const rows = useMemo(() => {
    const test = nameTest(search);
    return sorted.filter((row) => test(row.name));
  }, [sorted, search]);

  const isScrolled = useRef(false); // asking the element would lay the page out
  isScrolled.current = scrollTop > 0;
  useLayoutEffect(() => {
    if (isScrolled.current) scroller.current?.scrollTo({ top: 0 });
  }, [column, reversed, search]);
  useReveal(scroller.current, rows, useDeferred(zoomed));

  const topRow = Math.min(Math.floor(scrollTop / ROW_HEIGHT), rows.length);
  const first = Math.max(topRow - SPARE_ROWS, 0);
  const end = Math.min(topRow + Math.ceil(height / ROW_HEIGHT) + SPARE_ROWS, rows.length);
  const qualifier = profile.averaged ? " (avg)" : "";
  const heading = { sort, onSort: (next: Sort) => onChange({ sort: next }) };
  return (
    <div class={comparison ? "functions compared" : "functions"}>
      <div
        class="functions-scroller"
        ref={scroller}
        onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
      >
        <table aria-label="Functions" aria-rowcount={rows.length + 1}>
          <thead>
            <tr>
              <Heading {...heading} column="name" title="Function" />
              <Heading {...heading} column="self" title={`Self${qualifier}`} />
              <Heading {...heading} column="total" title={`Total${qualifier}`} />
            </tr>
          </thead>
          <tbody>
            <tr aria-hidden="true" style={{ height: first * ROW_HEIGHT }} />
            {rows.slice(first, end).map((row, offset) => (
              <Row
                key={first + offset}
                cost={row}
                index={first + offset}
                profile={profile}
                comparison={comparison}
                picked={row.name === picked}
                pointed={row.name === (pointed ?? zoomed)}
                onClick={() => onChange({ picked: row.name === picked ? "" : row.name })}
              />
            ))}
            <tr aria-hidden="true" style={{ height: (rows.length - end) * ROW_HEIGHT }} />
          </tbody>
        </table>
        {rows.length === 0 && search && <p class="hint">No function matches “{search}”.</p>}
      </div>
      <p class="functions-count">{describeCount(rows.length, profile)}</p>
    </div>
  );
}

/** Scrolls to a function when it becomes the one named, but not again at every refresh. */
function useReveal(scroller: HTMLElement | null, rows: FunctionCost[], name: string | undefined) {
  const revealed = useRef<string>();
  useLayoutEffect(() => {
    if (!scroller || name === revealed.current) return;
    revealed.current = name;
    const top = rows.findIndex((row) => row.name === name) * ROW_HEIGHT;
    const { scrollTop, clientHeight } = scroller;
    const inView = top >= scrollTop && top + 2 * ROW_HEIGHT <= scrollTop + clientHeight;
    if (!inView) scroller.scrollTo({ top: top - clientHeight / 3 });
  }, [scroller, rows, name]);
}

function describeCount(shown: number, { functions, functionCount }: Profile): string {
  const held = countOf(functions.length, "function");
  const count = shown < functions.length ? `${shown.toLocaleString("en")} of ${held}` : held;
  const omitted = functionCount - functions.length;
  if (omitted <= 0) return count;
  return `${count}, without the ${omitted.toLocaleString("en")} of least self cost`;
}

function Heading(props: { column: Column; title: string; sort: Sort; onSort: (s: Sort) => void }) {
  const { column, title, sort, onSort } = props;
  const active = sort.column === column;
  const ascending = (column === "name") !== sort.reversed;
  return (
    <th scope="col" aria-sort={active ? (ascending ? "ascending" : "descending") : undefined}>
      <button type="button" onClick={() => onSort({ column, reversed: active && !sort.reversed })}>
        {title}
        {active && <Icon name={ascending ? "up" : "down"} />}
      </button>
    </th>
  );
}

interface RowProps {
  cost: FunctionCost;
  index: number;
  profile: Profile;
  comparison: Comparison | undefined;
  picked: boolean;
  pointed: boolean;
  onClick: () => void;
}

function Row({ cost, index, profile, comparison, picked, pointed, onClick }: RowProps) {
  const whole = profile.graph.tree.total[ROOT]!;
  const { fill } = paintOf(cost.name, profile.origins.get(cost.name), PALETTES[useTheme()]);
  const novelty = cost.before && noveltyOf({ before: cost.before.total, after: cost.total });
  const cell = (column: keyof Cost) => {
    const value = cost[column];
    const part = comparison ? costChange(cost, column, comparison) : value / whole;
    const kind = part < 0 ? " less" : value === 0 ? " zero" : "";
    return (
      <td class={`cost${kind}`} style={{ "--share": Math.abs(part) }}>
        <span class="value">
          {comparison?.format(value * comparison.factors.after) ?? formatValue(value, profile.unit)}
        </span>{" "}
        <span class="share">{comparison ? formatChange(part) : formatShare(value, whole)}</span>
      </td>
    );
  };
  const state = picked ? "picked" : pointed ? "pointed" : undefined;
  return (
    <tr class={state} aria-rowindex={index + 2} onClick={onClick}>
      <td>
        <button type="button" title={cost.name} aria-pressed={picked}>
          <span class="swatch" style={{ background: fill }} />
          <span class="name">{withoutPath(cost.name)}</span>
          {novelty && <span class={`tag ${novelty}`}>{novelty}</span>}
        </button>
      </td>
      {cell("self")}
      {cell("total")}
    </tr>
  );
}
