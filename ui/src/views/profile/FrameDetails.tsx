import { explain } from "../../model/frames";
import { nameOf, ROOT, type Tree } from "../../model/tree";
import { formatShare, formatValue } from "../../model/units";

interface Props {
  tree: Tree;
  node: number;
  zoom: number;
  unit: string;
  averaged: boolean;
}

/** The content of a frame's tooltip. */
export function FrameDetails({ tree, node, zoom, unit, averaged }: Props) {
  const name = nameOf(tree, node);
  const meaning = explain(name);
  const insideZoom = zoom !== ROOT && tree.depth[node]! > tree.depth[zoom]!;
  const row = (title: string, value: number) => (
    <tr>
      <th>{averaged ? `${title} (avg)` : title}</th>
      <td>{formatValue(value, unit)}</td>
      <td>{formatShare(value, tree.total[ROOT]!)} of all</td>
      {insideZoom && <td>{formatShare(value, tree.total[zoom]!)} of the zoom</td>}
    </tr>
  );
  return (
    <>
      <p class="tooltip-title">{name}</p>
      {meaning && <p class="tooltip-hint">Stands for {meaning}.</p>}
      <table>
        <tbody>
          {row("Total", tree.total[node]!)}
          {row("Self", tree.self[node]!)}
        </tbody>
      </table>
    </>
  );
}
