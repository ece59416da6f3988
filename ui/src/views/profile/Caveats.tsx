import { useMemo } from "preact/hooks";
import { CODE_KINDS, gapsIn } from "../../model/frames";
import { ROOT } from "../../model/tree";
import { formatShare } from "../../model/units";
import { paintOf, paintOfChange, PALETTES } from "../../render/palette";
import { useTheme } from "../../state/theme";
import type { ChangeView } from "../../state/view";
import { Note } from "../common/Message";
import type { Shown } from "./shown";

/** What the profile lacks. */
export function Caveats({ shown: { profile }, onChange }: { shown: Shown; onChange: ChangeView }) {
  const gaps = useMemo(() => gapsIn(profile.functions), [profile]);
  return (
    <>
      {gaps.length > 0 && (
        <Note>
          {gaps.map(({ search, name, meaning, total }) => (
            <span key={name}>
              <b>{formatShare(total, profile.graph.tree.total[ROOT]!)}</b> is{" "}
              {search === name ? "under" : "in"}{" "}
              <button
                type="button"
                class="link"
                onClick={() =>
                  onChange(search === name ? { picked: name } : { search, picked: "" })
                }
              >
                {name}
              </button>
              : {meaning}.{" "}
            </span>
          ))}
        </Note>
      )}
      {profile.graph.trimmed && (
        <Note>
          The graph’s smallest frames are merged into “other” until you zoom in. The table and the
          search count them.
        </Note>
      )}
      {profile.averaged && (
        <Note>
          Each of these profiles is a snapshot, so amounts are averaged over time and summed over
          instances.
        </Note>
      )}
    </>
  );
}

/** What the colours mean. */
export function Legend({ shown: { profile }, isDiff }: { shown: Shown; isDiff: boolean }) {
  const palette = PALETTES[useTheme()];
  const kinds = useMemo(
    () => new Set([...profile.origins.values()].map(({ kind }) => kind)),
    [profile],
  );
  const change = (title: string, before: number, after: number) =>
    [title, paintOfChange({ before, after }, palette)] as const;
  const entries = isDiff
    ? [change("more", 1, 3), change("less", 3, 1), change("new", 0, 1), change("removed", 1, 0)]
    : CODE_KINDS.filter((kind) => kinds.has(kind)).map(
        (kind) => [kind, paintOf("f", { file: "", module: "m", kind }, palette)] as const,
      );
  if (entries.length < 2) return null;
  return (
    <ul class="legend" aria-label="Colours">
      {entries.map(([title, { fill, hatched }]) => (
        <li key={title}>
          <span class={hatched ? "swatch hatched" : "swatch"} style={{ backgroundColor: fill }} />
          {title}
        </li>
      ))}
    </ul>
  );
}
