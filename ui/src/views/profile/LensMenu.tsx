import { useState } from "preact/hooks";
import { withoutPath } from "../../model/frames";
import { type ChangeView, NO_PLACE, type View } from "../../state/view";
import { Chip } from "../common/Chip";
import { Icon } from "../common/Icon";
import { Popover } from "../common/Popover";
import { Segments } from "../common/Segments";

interface Props {
  view: View;
  onChange: ChangeView;
}

export function hiding(view: View, pattern: string): Partial<View> {
  return { hide: [...new Set([...view.hide, pattern])], zoom: "", picked: "" };
}

export function LensMenu({ view, onChange }: Props) {
  const [pattern, setPattern] = useState("");
  const hide = (event: Event) => {
    event.preventDefault();
    if (pattern.trim()) onChange(hiding(view, pattern.trim()));
    setPattern("");
  };
  const button = (
    <>
      <Icon name="sliders" />
      Simplify
    </>
  );
  return (
    <Popover label="Simplify the stacks" button={button}>
      {() => (
        <div class="menu-form">
          <div class="field">
            Group by
            <Segments
              label="Group by"
              value={view.group}
              titles={{ function: "Function", file: "File", module: "Module" }}
              onChange={(group) => onChange({ ...NO_PLACE, group })}
            />
          </div>
          <label class="check">
            <input
              type="checkbox"
              checked={view.collapse}
              onChange={() => onChange({ collapse: !view.collapse, zoom: "" })}
            />
            Collapse recursion
          </label>
          <form class="form-row" onSubmit={hide}>
            <label class="field">
              Hide frames by name, file or module
              <input
                placeholder="libc, or /^std::/"
                spellcheck={false}
                value={pattern}
                onInput={(event) => setPattern(event.currentTarget.value)}
              />
            </label>
            <button type="submit" class="button">
              Hide
            </button>
          </form>
        </div>
      )}
    </Popover>
  );
}

/** All that the lens does, so that nothing reshapes the stacks unseen. */
export function LensChips({ view: { focus, hide, group, collapse }, onChange }: Props) {
  const undo = (change: Partial<View>) => () => onChange({ ...change, zoom: "" });
  if (!focus && hide.length === 0 && group === "function" && !collapse) return null;
  return (
    <div class="lens-chips">
      {focus && (
        <Chip label={`focus on ${focus}`} onRemove={undo({ focus: "" })}>
          Focus on <b>{withoutPath(focus)}</b>
        </Chip>
      )}
      {hide.map((pattern) => (
        <Chip
          key={pattern}
          label={`hiding of ${pattern}`}
          onRemove={undo({ hide: hide.filter((other) => other !== pattern) })}
        >
          Hide <b>{pattern}</b>
        </Chip>
      ))}
      {group !== "function" && (
        <Chip label={`grouping by ${group}`} onRemove={undo({ ...NO_PLACE, group: "function" })}>
          Group by <b>{group}</b>
        </Chip>
      )}
      {collapse && (
        <Chip label="collapsing of recursion" onRemove={undo({ collapse: false })}>
          Collapse <b>recursion</b>
        </Chip>
      )}
    </div>
  );
}
