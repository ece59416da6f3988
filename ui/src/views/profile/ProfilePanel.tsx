import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { findFrame, frameId } from "../../model/frameId";
import { gapsIn } from "../../model/frames";
import type { Profile } from "../../model/profile";
import { findMatches, type Matches, nameTest } from "../../model/search";
import { nameOf, ROOT } from "../../model/tree";
import { formatShare, formatValue } from "../../model/units";
import { PANES, type Panes, type View } from "../../state/view";
import { Note } from "../common/Message";
import { Breadcrumbs } from "./Breadcrumbs";
import { FlameGraph } from "./FlameGraph";
import { FunctionTable } from "./FunctionTable";
import { SearchBox } from "./SearchBox";

interface Props {
  /** Not an empty one. */
  profile: Profile;
  view: View;
  onChange: (change: Partial<View>) => void;
  /** More notes about the profile. */
  children?: ComponentChildren;
}

const PANE_TITLES: Record<Panes, string> = { graph: "Graph", both: "Both", table: "Table" };

/** The flame graph and the function table of one profile, with what links them. */
export function ProfilePanel({ profile, view, onChange, children }: Props) {
  const { tree, unit, averaged } = profile;
  const { search, picked, panes } = view;
  const [pointed, setPointed] = useState<string>();
  const zoom = useMemo(() => {
    const node = findFrame(tree, view.zoom) ?? ROOT;
    return tree.total[node]! > 0 ? node : ROOT;
  }, [tree, view.zoom]);
  const matches = useMemo(() => {
    if (picked) return findMatches(tree, (name) => name === picked);
    return search ? findMatches(tree, nameTest(search)) : undefined;
  }, [tree, search, picked]);
  const graph = { tree, zoom, onZoom: (node: number) => onChange({ zoom: frameId(tree, node) }) };

  return (
    <section class="card profile" aria-label="Profile">
      <div class="profile-bar">
        {panes !== "table" && <Breadcrumbs {...graph} />}
        <div class="profile-tools">
          {matches && <Highlighted profile={profile} matches={matches} onChange={onChange} />}
          <SearchBox text={search} onInput={(text) => onChange({ search: text, picked: "" })} />
          <div class="segments" role="group" aria-label="Show">
            {PANES.map((choice) => (
              <button
                key={choice}
                type="button"
                aria-pressed={choice === panes}
                onClick={() => onChange({ panes: choice })}
              >
                {PANE_TITLES[choice]}
              </button>
            ))}
          </div>
        </div>
      </div>
      <div class={`panes ${panes}`}>
        {panes !== "table" && (
          <FlameGraph
            {...graph}
            unit={unit}
            averaged={averaged}
            matches={matches}
            onPoint={setPointed}
          />
        )}
        {panes !== "graph" && (
          <FunctionTable
            profile={profile}
            view={view}
            zoomed={zoom === ROOT ? undefined : nameOf(tree, zoom)}
            pointed={pointed}
            onChange={onChange}
          />
        )}
      </div>
      <Caveats profile={profile} onChange={onChange} />
      {children}
    </section>
  );
}

type PartProps = Pick<Props, "profile" | "onChange">;

function Highlighted({ profile, matches, onChange }: PartProps & { matches: Matches }) {
  const { tree, unit, trimmed } = profile;
  const amount = `${formatValue(matches.total, unit)} · ${formatShare(matches.total, tree.total[ROOT]!)}`;
  return (
    <p class="highlighted">
      <output aria-label="Highlighted">
        {matches.total === 0 ? "No frame matches" : `${trimmed ? "At least " : ""}${amount}`}
      </output>
      <button type="button" class="link" onClick={() => onChange({ search: "", picked: "" })}>
        Clear
      </button>
    </p>
  );
}

function Caveats({ profile: { tree, trimmed }, onChange }: PartProps) {
  const gaps = useMemo(() => gapsIn(tree), [tree]);
  return (
    <>
      {gaps.length > 0 && (
        <Note>
          {gaps.map(({ name, meaning, total }) => (
            <span key={name}>
              <b>{formatShare(total, tree.total[ROOT]!)}</b> is under{" "}
              <button type="button" class="link" onClick={() => onChange({ picked: name })}>
                {name}
              </button>
              : {meaning}.{" "}
            </span>
          ))}
        </Note>
      )}
      {trimmed && (
        <Note>The graph’s smallest frames are merged into “other”. The table counts them.</Note>
      )}
    </>
  );
}
