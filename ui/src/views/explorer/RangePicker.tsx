import { useState } from "preact/hooks";
import { DAY, HOUR, type Interval, MINUTE, type TimeRange } from "../../model/time";
import { describeRange, toInputValue } from "../../model/timeText";
import { Icon } from "../common/Icon";
import { Popover } from "../common/Popover";

interface Props {
  range: TimeRange;
  /** What the range covers at present. */
  interval: Interval;
  onChange: (range: TimeRange) => void;
}

const PRESETS = [5 * MINUTE, 30 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY];

export function RangePicker({ range, interval, onChange }: Props) {
  const button = (
    <>
      <Icon name="clock" />
      <span class="select-value">{describeRange(range)}</span>
      <Icon name="chevronDown" />
    </>
  );
  return (
    <Popover label="Time range" button={button}>
      {(close) => {
        const choose = (chosen: TimeRange) => {
          close();
          onChange(chosen);
        };
        return (
          <div class="range-picker">
            <div class="options">
              {PRESETS.map((last) => (
                <button
                  key={last}
                  type="button"
                  aria-current={"last" in range && range.last === last}
                  onClick={() => choose({ last })}
                >
                  {describeRange({ last })}
                </button>
              ))}
            </div>
            <ExactRange interval={interval} onChange={choose} />
          </div>
        );
      }}
    </Popover>
  );
}

function ExactRange({ interval, onChange }: Omit<Props, "range">) {
  const [text, setText] = useState({
    from: toInputValue(interval.from),
    until: toInputValue(interval.until),
  });
  const chosen = { from: Date.parse(text.from), until: Date.parse(text.until) };
  const problem = problemWith(chosen);
  const field = (title: string, end: keyof Interval) => (
    <label class="field">
      {title}
      <input
        type="datetime-local"
        step={1}
        max="2999-12-31T23:59:59"
        value={text[end]}
        onInput={(event) => setText({ ...text, [end]: event.currentTarget.value })}
      />
    </label>
  );
  const submit = (event: Event) => {
    event.preventDefault();
    onChange(chosen);
  };
  return (
    <form onSubmit={submit}>
      {field("From", "from")}
      {field("Until", "until")}
      <p class={problem ? "problem" : "hint"} role="status">
        {problem ?? `Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`}
      </p>
      <button type="submit" class="button primary" disabled={problem !== undefined}>
        Apply range
      </button>
    </form>
  );
}

function problemWith({ from, until }: Interval): string | undefined {
  if (!(from > 0 && until > 0)) return "Give two whole times after 1970.";
  return from < until ? undefined : "The end must come after the start.";
}
