import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { fetchLabelNames, fetchLabelValues } from "../../api/catalog";
import type { Call } from "../../api/connect";
import type { Selection } from "../../api/querier";
import { formatMatcher, type Matcher, type Operator, OPERATORS } from "../../model/selector";
import type { Interval } from "../../model/time";
import { type Load, useLoad } from "../../state/load";
import { Icon } from "../common/Icon";
import { Popover } from "../common/Popover";
import { Select } from "../common/Select";

/** The profiles whose labels are offered. */
interface Scope {
  selection: Selection;
  interval: Interval;
}

interface Props {
  scope: Scope;
  filters: readonly Matcher[];
  onChange: (filters: readonly Matcher[]) => void;
}

const MAX_OFFERED = 100;

export function LabelFilter({ scope, filters, onChange }: Props) {
  const without = (filter: Matcher) =>
    filters.filter((other) => formatMatcher(other) !== formatMatcher(filter));
  const button = (
    <>
      <Icon name="filter" />
      Add filter
    </>
  );
  return (
    <>
      {filters.map((filter) => (
        <Chip
          key={formatMatcher(filter)}
          filter={filter}
          onRemove={() => onChange(without(filter))}
        />
      ))}
      <Popover label="Add a label filter" button={button}>
        {(close) => (
          <div class="new-filter">
            <NewFilter
              scope={scope}
              onAdd={(filter) => {
                close();
                onChange([...without(filter), filter]);
              }}
            />
          </div>
        )}
      </Popover>
    </>
  );
}

function Chip({ filter, onRemove }: { filter: Matcher; onRemove: () => void }) {
  const text = formatMatcher(filter);
  return (
    <span class="chip" title={text}>
      <span class="chip-text">
        {filter.name} <span class="chip-operator">{filter.operator}</span>{" "}
        <b>{filter.value || '""'}</b>
      </span>
      <button type="button" aria-label={`Remove the filter ${text}`} onClick={onRemove}>
        <Icon name="close" />
      </button>
    </span>
  );
}

interface FormProps {
  scope: Scope;
  onAdd: (filter: Matcher) => void;
}

function NewFilter({ scope: latest, onAdd }: FormProps) {
  const [scope] = useState(latest); // a refresh must not reshuffle the lists under the pointer
  const [names] = useLoad(
    useCallback((call: Call) => fetchLabelNames(call, scope.selection, scope.interval), [scope]),
  );
  if (names.state !== "ready") return <Unready load={names} />;
  if (names.value.length === 0) return <p class="hint">These profiles have no other labels.</p>;
  return <FilterForm scope={scope} names={names.value} onAdd={onAdd} />;
}

function FilterForm({ scope, names, onAdd }: FormProps & { names: string[] }) {
  const [name, setName] = useState(names[0] ?? "");
  const [operator, setOperator] = useState<Operator>("=");
  const [text, setText] = useState("");
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.focus(), []);

  const isPattern = operator.endsWith("~");
  const submit = (event: Event) => {
    event.preventDefault();
    onAdd({ name, operator, value: text });
  };
  const pick = (value: string) => {
    const literal = isPattern ? value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") : value;
    onAdd({ name, operator, value: literal });
  };
  return (
    <form class="filter-form" onSubmit={submit}>
      <div class="filter-row">
        <Select label="Label" value={name} options={names} onChange={setName} />
        <Select label="Operator" value={operator} options={OPERATORS} onChange={setOperator} />
      </div>
      <div class="filter-row">
        <input
          ref={input}
          aria-label="Value"
          placeholder={isPattern ? "Regular expression" : "Type or pick a value"}
          spellcheck={false}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button type="submit" class="button primary">
          Add
        </button>
      </div>
      <Values key={name} scope={scope} name={name} holding={isPattern ? "" : text} onPick={pick} />
    </form>
  );
}

interface ValuesProps {
  scope: Scope;
  name: string;
  holding: string;
  onPick: (value: string) => void;
}

function Values({ scope, name, holding, onPick }: ValuesProps) {
  const [values] = useLoad(
    useCallback(
      (call: Call) => fetchLabelValues(call, scope.selection, scope.interval, name),
      [scope, name],
    ),
  );
  if (values.state !== "ready") return <Unready load={values} />;
  const offered = values.value.filter((v) => v.toLowerCase().includes(holding.toLowerCase()));
  const more = offered.length - MAX_OFFERED;
  return (
    <div class="options" role="group" aria-label="Known values">
      {offered.slice(0, MAX_OFFERED).map((value) => (
        <button key={value} type="button" title={value} onClick={() => onPick(value)}>
          {value}
        </button>
      ))}
      {offered.length === 0 && <p class="hint">No known value holds that text.</p>}
      {more > 0 && <p class="hint">Type to find the other {more.toLocaleString("en")}.</p>}
    </div>
  );
}

function Unready({ load }: { load: Load<unknown> }) {
  if (load.state !== "failed") return <p class="hint">Loading labels…</p>;
  return (
    <p class="problem" role="alert">
      {load.message}
    </p>
  );
}
