import { useMemo, useState } from "preact/hooks";
import { findZoom, zoomTo } from "../../model/frameId";
import { kindOf, withoutPath } from "../../model/frames";
import { partAt } from "../../model/graph";
import { WHOLE } from "../../model/lens";
import { exactly, findMatches, nameTest } from "../../model/search";
import { nameOf, ROOT } from "../../model/tree";
import { useDetail } from "../../state/detail";
import type { ChangeView, View } from "../../state/view";
import { Note } from "../common/Message";
import { Segments } from "../common/Segments";
import { Breadcrumbs } from "./Breadcrumbs";
import { Caveats, Legend } from "./Caveats";
import { ExportMenu } from "./ExportMenu";
import { FunctionTable } from "./FunctionTable";
import { Graphs } from "./Graphs";
import { Highlighted } from "./Highlighted";
import { hiding, LensChips, LensMenu } from "./LensMenu";
import { Sandwich } from "./Sandwich";
import { SearchBox } from "./SearchBox";
import type { Shown } from "./shown";

interface Props {
  /** Not an empty one. */
  shown: Shown;
  view: View;
  onChange: ChangeView;
}

/** The flame graph and the function table of one profile or comparison, with what links them. */
export function ProfilePanel({ shown, view, onChange }: Props) {
  const { source, lens, profile, comparison } = shown;
  const { search, picked, panes, shape } = view;
  const { graph, failure } = useDetail(source, lens, profile.graph, view.zoom);
  const { tree } = graph;
  const [pointed, setPointed] = useState<string>();
  const zoom = useMemo(() => findZoom(tree, view.zoom), [tree, view.zoom]);
  const matches = useMemo(() => {
    if (picked) return findMatches(tree, (name) => name === picked);
    return search ? findMatches(tree, nameTest(search)) : undefined;
  }, [tree, search, picked]);
  const onZoom = (node: number) =>
    onChange({ zoom: zoomTo(tree, node, profile.graph.tree, view.zoom) });
  const zoomed = zoom === ROOT ? undefined : nameOf(tree, zoom);
  const subject = picked || zoomed;
  const filling = shape === "callers" ? (subject ?? profile.functions[0]?.name) : undefined;

  return (
    <section class="card profile" aria-label="Profile">
      <div class="profile-bar">
        <Segments
          label="Shape"
          value={shape}
          titles={{ flame: "Flame graph", inverted: "Inverted", callers: "Callers and callees" }}
          onChange={(to) =>
            onChange({ shape: to, zoom: "", picked: to === "callers" ? (subject ?? "") : picked })
          }
        />
        {comparison && <ComparisonTools shown={shown} view={view} onChange={onChange} />}
        <div class="profile-tools">
          <SearchBox text={search} onInput={(text) => onChange({ search: text, picked: "" })} />
          <LensMenu view={view} onChange={onChange} />
          <ExportMenu
            source={source}
            lens={filling ? { ...lens, focus: filling } : lens}
            part={() => (filling ? WHOLE : partAt(graph, zoom))}
            compares={comparison !== undefined}
          />
          <Segments
            label="Show"
            value={panes}
            titles={{ graph: "Graph", both: "Both", table: "Table" }}
            onChange={(to) => onChange({ panes: to })}
          />
        </div>
      </div>
      <LensChips view={view} onChange={onChange} />
      <div class="profile-status">
        {panes !== "table" && !filling && <Breadcrumbs tree={tree} zoom={zoom} onZoom={onZoom} />}
        {filling && <p class="crumbs hint">Click a frame, or a row of the table, to go there</p>}
        {subject && kindOf(subject) !== "standIn" && (
          <Actions name={subject} view={view} onChange={onChange} />
        )}
        {matches && <Highlighted {...{ shown, view, matches, onChange }} />}
        <Legend
          shown={shown}
          isDiff={comparison !== undefined && (!view.sideBySide || !!filling)}
        />
      </div>
      <div class={`panes ${panes}`}>
        {panes !== "table" &&
          (filling ? (
            <Sandwich shown={shown} name={filling} onPick={(name) => onChange({ picked: name })} />
          ) : (
            <Graphs
              {...{ profile, graph, comparison, zoom, matches, onZoom }}
              label="Flame graph"
              sideBySide={view.sideBySide}
              onPoint={setPointed}
            />
          ))}
        {panes !== "graph" && (
          <FunctionTable {...{ profile, comparison, view, zoomed, pointed, onChange }} />
        )}
      </div>
      {failure && <Note>The detail under “other” cannot be fetched: {failure}</Note>}
      <Caveats shown={shown} onChange={onChange} />
    </section>
  );
}

const MEASURE_TITLES = { total: "Absolute", rate: "Per second", share: "Shares" };

function ComparisonTools({ shown: { measures, measure }, view, onChange }: Props) {
  return (
    <>
      <Segments
        label="Layout"
        value={view.sideBySide ? "sides" : "diff"}
        titles={{ diff: "Diff", sides: "Side by side" }}
        onChange={(to) => onChange({ sideBySide: to === "sides" })}
      />
      <Segments
        label="Measure"
        value={measure}
        titles={Object.fromEntries(measures.map((key) => [key, MEASURE_TITLES[key]]))}
        onChange={(to) => onChange({ measure: measures.find((key) => key === to) })}
      />
    </>
  );
}

/** What can be done with the function that is picked, or zoomed to. */
function Actions({ name, view, onChange }: { name: string; view: View; onChange: ChangeView }) {
  const action = (title: string, change: Partial<View>) => (
    <button type="button" class="link" onClick={() => onChange(change)}>
      {title}
    </button>
  );
  return (
    <div class="function-actions" role="group" aria-label={`Actions for ${name}`}>
      {view.picked && <b class="name">{withoutPath(name)}</b>}
      {view.group === "function" && action("Details", { details: name })}
      {action("Focus", { focus: name, zoom: "", picked: "" })}
      {action("Hide", hiding(view, exactly(name)))}
    </div>
  );
}
