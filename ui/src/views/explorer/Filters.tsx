import { useId, useMemo, useState } from "preact/hooks";
import { fetchLabelNames, fetchLabelValues } from "../../api/catalog";
import type { Call } from "../../api/connect";
import type { Side } from "../../api/querier";
import { narrow, readTyped, type Typed } from "../../model/completion";
import { escapePattern } from "../../model/search";
import { formatMatcher, type Matcher, withMatchers } from "../../model/selector";
import { type Load, useLoad } from "../../state/load";
import { Chip } from "../common/Chip";
import { Icon } from "../common/Icon";

interface Props {
  label: string;
  /** The profiles whose labels are offered. */
  side: Side;
  filters: readonly Matcher[];
  onChange: (filters: readonly Matcher[]) => void;
  /** Told of a span's or a trace's id. */
  onId?: (id: string) => void;
}

const MAX_OFFERED = 100;

/** The label filters, and a box that completes the next. */
export function Filters({ label, side, filters, onChange, onId }: Props) {
  const [text, setText] = useState("");
  // What was shown when the box was entered, as a refresh must not reshuffle the list.
  const [open, setOpen] = useState<Side>();
  const [active, setActive] = useState(-1);
  const listId = useId();
  const typed = readTyped(text);
  const { load, options } = useOptions(open, typed);
  const offered = options.slice(0, MAX_OFFERED);

  const type = (to: string) => {
    setText(to);
    setActive(-1);
    setOpen(open ?? side);
  };
  const finish = () => {
    type("");
    setOpen(undefined);
  };
  const add = (...matchers: Matcher[]) => {
    finish();
    onChange(withMatchers(filters, ...matchers));
  };
  const pick = (option: string) => {
    if (typed.kind !== "matcher") type(`${option}=`);
    else
      add({
        ...typed.matcher,
        value: typed.matcher.operator.endsWith("~") ? escapePattern(option) : option,
      });
  };
  const submit = () => {
    if (typed.kind === "selector") add(...typed.matchers);
    else if (typed.kind === "matcher") add(typed.matcher);
    else if (typed.kind === "id" && onId) {
      finish();
      onId(typed.id);
    } else if (text && offered[0]) pick(offered[0]);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const chosen = offered[active];
    if (step) {
      setOpen(open ?? side);
      setActive(Math.max(-1, Math.min(active + step, offered.length - 1)));
    } else if (event.key === "Enter") {
      if (chosen === undefined) submit();
      else pick(chosen);
    } else if (event.key === "Escape") setOpen(undefined);
    else if (event.key === "Backspace" && !text && !event.repeat) onChange(filters.slice(0, -1));
    else return;
    event.preventDefault();
  };

  const isListed = open !== undefined && offered.length > 0;
  return (
    <div class="filters">
      {filters.map((filter) => (
        <Chip
          key={formatMatcher(filter)}
          label={`filter ${formatMatcher(filter)}`}
          onRemove={() => onChange(filters.filter((other) => other !== filter))}
        >
          {filter.name} <span class="chip-operator">{filter.operator}</span>{" "}
          <b>{filter.value || '""'}</b>
        </Chip>
      ))}
      <div class="search completing">
        <Icon name="filter" />
        <input
          role="combobox"
          aria-label={label}
          aria-autocomplete="list"
          aria-expanded={isListed}
          aria-controls={isListed ? listId : undefined}
          aria-activedescendant={isListed && active >= 0 ? `${listId}-${active}` : undefined}
          placeholder={
            onId ? "Filter by label=value, or paste a span or trace id" : "Filter by label=value"
          }
          autocomplete="off"
          spellcheck={false}
          value={text}
          onInput={(event) => type(event.currentTarget.value)}
          onFocus={() => setOpen(side)}
          onClick={() => setOpen(open ?? side)}
          onBlur={() => setOpen(undefined)}
          onKeyDown={onKeyDown}
        />
        {open && (
          <div class="popover-panel" onMouseDown={(event) => event.preventDefault()}>
            {isListed && (
              <ul class="options" id={listId} role="listbox" aria-label="Suggestions">
                {offered.map((option, index) => (
                  <li
                    key={option}
                    id={`${listId}-${index}`}
                    role="option"
                    aria-selected={index === active}
                    ref={
                      index === active
                        ? (item) => item?.scrollIntoView({ block: "nearest" })
                        : undefined
                    }
                    onClick={() => pick(option)}
                  >
                    {option}
                  </li>
                ))}
              </ul>
            )}
            <p class={load.state === "failed" ? "problem" : "hint"}>
              {adviceOn(typed, load, options.length)}
            </p>
          </div>
        )}
      </div>
    </div>
  );
}

function useOptions(side: Side | undefined, typed: Typed) {
  const name = typed.kind === "matcher" ? typed.matcher.name : undefined;
  const loader = useMemo(
    () =>
      side &&
      ((call: Call) =>
        name
          ? fetchLabelValues(call, side, side.interval, name)
          : fetchLabelNames(call, side, side.interval)),
    [side, name],
  );
  const [last, busy] = useLoad(loader);
  const load: Load<string[]> = busy ? { state: "loading" } : last;
  const all = load.state === "ready" ? load.value : [];
  if (typed.kind === "name") return { load, options: narrow(all, typed.name) };
  if (typed.kind !== "matcher") return { load, options: [] };
  return {
    load,
    options: typed.matcher.operator.endsWith("~") ? all : narrow(all, typed.matcher.value),
  };
}

function adviceOn(typed: Typed, load: Load<string[]>, count: number): string {
  if (typed.kind === "id") return `Enter shows this ${typed.id.length > 16 ? "trace" : "span"}.`;
  if (typed.kind === "selector") return "Enter applies it.";
  if (load.state !== "ready") return load.state === "failed" ? load.message : "Loading labels…";
  if (count > MAX_OFFERED)
    return `Type to find the other ${(count - MAX_OFFERED).toLocaleString("en")}.`;
  if (typed.kind === "matcher")
    return count ? "Pick a value, or press Enter." : "No known value holds that text.";
  return count
    ? "Then =, != or, for a regular expression, =~ or !~."
    : "These profiles have no such label.";
}
