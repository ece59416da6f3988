import { changeOf, type Comparison, noveltyOf, type Pair, scaled } from "../../model/comparison";
import { explain } from "../../model/frames";
import type { Graph } from "../../model/graph";
import type { Profile } from "../../model/profile";
import { nameOf, ROOT } from "../../model/tree";
import { formatChange, formatShare, formatValue } from "../../model/units";

interface Props {
  profile: Profile;
  graph: Graph;
  comparison: Comparison | undefined;
  node: number;
  zoom: number;
}

/** The content of a frame's tooltip. */
export function FrameDetails({ profile, graph, comparison, node, zoom }: Props) {
  const { tree, baseline } = graph;
  const name = nameOf(tree, node);
  const meaning = explain(name);
  const origin = node === ROOT ? undefined : profile.origins.get(name);
  const place = [origin?.file, origin?.module].filter((text) => text && text !== name);
  const insideZoom = zoom !== ROOT && tree.depth[node]! > tree.depth[zoom]!;
  const pair = (column: "self" | "total") => ({
    before: baseline?.[column][node] ?? 0,
    after: tree[column][node]!,
  });
  const row = (title: string, values: Pair) => (
    <tr>
      <th>{profile.averaged ? `${title} (avg)` : title}</th>
      {comparison ? (
        <>
          <td>
            {comparison.format(scaled(comparison, values).before)} →{" "}
            {comparison.format(scaled(comparison, values).after)}
          </td>
          <td>{formatChange(changeOf(comparison, values))} of all</td>
        </>
      ) : (
        <>
          <td>{formatValue(values.after, profile.unit)}</td>
          <td>{formatShare(values.after, tree.total[ROOT]!)} of all</td>
          {insideZoom && <td>{formatShare(values.after, tree.total[zoom]!)} of the zoom</td>}
        </>
      )}
    </tr>
  );
  const novelty = comparison && noveltyOf(pair("total"));
  return (
    <>
      <p class="tooltip-title">{name}</p>
      {place.length > 0 && <p class="tooltip-hint">{place.join(" · ")}</p>}
      {meaning && <p class="tooltip-hint">Stands for {meaning}.</p>}
      {novelty && <p class="tooltip-hint">This call is {novelty}.</p>}
      <table>
        <tbody>
          {row("Total", pair("total"))}
          {row("Self", pair("self"))}
        </tbody>
      </table>
    </>
  );
}
