import { useState } from "preact/hooks";
import { annotate, deleteAnnotation } from "../../api/changes";
import { formatTime, toInputValue } from "../../model/timeText";
import type { Result } from "../../state/explorer";
import { type Loader, useAction } from "../../state/load";
import { Chip } from "../common/Chip";
import { Icon } from "../common/Icon";
import { Popover } from "../common/Popover";

interface Props {
  result: Result;
  onSaved: () => void;
}

export function Annotations(props: Props) {
  const button = (
    <>
      <Icon name="note" />
      Annotate
    </>
  );
  return (
    <Popover label="Annotations" button={button}>
      {(close) => <Form {...props} close={close} />}
    </Popover>
  );
}

function Form({
  result: { choice, side, markers },
  onSaved,
  close,
}: Props & { close: () => void }) {
  const [text, setText] = useState("");
  const [when, setWhen] = useState(toInputValue(Math.min(Date.now(), side.interval.until - 1)));
  const { run, busy, failure } = useAction();
  const save = (change: Loader<unknown>) =>
    run(async (call) => {
      await change(call);
      onSaved();
      close();
    });
  const submit = (event: Event) => {
    event.preventDefault();
    save((call) => annotate(call, { time: Date.parse(when), service: choice.service, text }));
  };
  return (
    <form class="menu-form" onSubmit={submit}>
      <label class="field">
        What happened
        <input required value={text} onInput={(event) => setText(event.currentTarget.value)} />
      </label>
      <label class="field">
        When
        <input
          required
          type="datetime-local"
          step={1}
          value={when}
          onInput={(event) => setWhen(event.currentTarget.value)}
        />
      </label>
      <button type="submit" class="button primary" disabled={busy}>
        Add to the timeline
      </button>
      {failure && (
        <p class="problem" role="alert">
          {failure}
        </p>
      )}
      {markers.map(
        ({ id, time, text: own }) =>
          id && (
            <Chip
              key={id}
              label={`annotation ${own}`}
              onRemove={() => save((call) => deleteAnnotation(call, id))}
            >
              {formatTime(time)} <b>{own}</b>
            </Chip>
          ),
      )}
    </form>
  );
}
