import { useCallback, useState } from "preact/hooks";
import type { Call } from "../../api/connect";
import { findNewest } from "../../api/timeline";
import { type Interval, lengthOf, MINUTE } from "../../model/time";
import { formatTime } from "../../model/timeText";
import type { Result } from "../../state/explorer";
import { useLoad } from "../../state/load";
import { Message } from "../common/Message";
import { LensChips } from "../profile/LensMenu";
import type { PageProps } from "./page";

interface Props extends PageProps {
  result: Result;
  stored: Interval;
}

/** Says that a range holds nothing, and looks for a time that does. */
export function EmptyRange({ result, stored: latest, state, onChange }: Props) {
  const filtered = state.filters.length > 0;
  const { choice, range, timeline } = result;
  const [stored] = useState(latest); // the search reads all of time, so not at every refresh
  const [newest, busy] = useLoad(
    useCallback((call: Call) => findNewest(call, choice, stored), [choice, stored]),
  );
  const found = busy ? undefined : newest.value;
  const jump = ({ until: end }: Interval) => {
    const until = Math.ceil(end / MINUTE) * MINUTE;
    onChange({
      range: { from: Math.max(until - Math.max(lengthOf(range), 5 * MINUTE), 1), until },
    });
  };
  return (
    <Message icon="clock" title="No samples in this time range">
      <p>
        <b>{choice.service || "This server"}</b> has no “{timeline.type.title}” samples here
        {choice.id && " with that id"}
        {filtered && " that match the filters"}.{" "}
        {found && `The latest are from about ${formatTime(found.from)}.`}
        {!busy && newest.state === "ready" && !found && "There are none at any other time either."}
        {!busy && newest.state === "failed" && `Looking at other times failed: ${newest.message}`}
      </p>
      <LensChips view={state} onChange={onChange} />
      <div class="actions">
        {found && (
          <button type="button" class="button primary" onClick={() => jump(found)}>
            Jump to the latest data
          </button>
        )}
        {filtered && (
          <button type="button" class="button" onClick={() => onChange({ filters: [] })}>
            Remove the filters
          </button>
        )}
      </div>
    </Message>
  );
}
