import { useMemo } from "preact/hooks";
import {
  blend,
  changeOf,
  type Comparison,
  noveltyOf,
  scaled,
  totalsAt,
} from "../../model/comparison";
import type { Graph } from "../../model/graph";
import type { Profile } from "../../model/profile";
import type { Matches } from "../../model/search";
import { nameOf, ROOT, type Tree } from "../../model/tree";
import { formatChange, formatValue } from "../../model/units";
import type { Look } from "../../render/flame";
import { type Paint, paintOf, paintOfChange, type Palette, PALETTES } from "../../render/palette";
import { useTheme } from "../../state/theme";
import { FlameGraph } from "./FlameGraph";
import { FrameDetails } from "./FrameDetails";

interface Props {
  profile: Profile;
  graph: Graph;
  comparison: Comparison | undefined;
  label: string;
  sideBySide?: boolean;
  zoom?: number;
  matches?: Matches;
  onZoom: (node: number) => void;
  onPoint?: (name: string | undefined) => void;
}

function plainLook(tree: Tree, { origins, unit }: Profile, palette: Palette): Look {
  const paints = new Array<Paint | undefined>(tree.names.length);
  return {
    tree,
    paint: (node) =>
      (paints[tree.name[node]!] ??= paintOf(
        nameOf(tree, node),
        origins.get(nameOf(tree, node)),
        palette,
      )),
    caption: (node) => formatValue(tree.total[node]!, unit),
  };
}

function diffLook(after: Tree, before: Tree, comparison: Comparison, palette: Palette): Look {
  return {
    tree: blend(after, before, comparison),
    paint: (node) => paintOfChange(scaled(comparison, totalsAt(after, before, node)), palette),
    caption(node) {
      const totals = totalsAt(after, before, node);
      return [noveltyOf(totals), formatChange(changeOf(comparison, totals))].join(" ").trim();
    },
  };
}

/** One flame graph, or for a comparison either their difference or both. */
export function Graphs({
  profile,
  graph,
  comparison,
  label,
  sideBySide,
  zoom = ROOT,
  ...rest
}: Props) {
  const palette = PALETTES[useTheme()];
  const looks = useMemo(() => {
    const { tree, baseline } = graph;
    if (!baseline || !comparison) return [plainLook(tree, profile, palette)];
    if (!sideBySide) return [diffLook(tree, baseline, comparison, palette)];
    return [baseline, tree].map((side) => plainLook(side, profile, palette));
  }, [graph, comparison, sideBySide, profile, palette]);
  const details = (node: number) => (
    <FrameDetails {...{ profile, graph, comparison, node, zoom }} />
  );
  const draw = (look: Look, name: string) =>
    look.tree.total[zoom]! > 0 ? (
      <FlameGraph look={look} label={name} zoom={zoom} details={details} {...rest} />
    ) : (
      <p class="pending hint">Nothing of this is on this side.</p>
    );
  if (looks.length === 1) return draw(looks[0]!, label);
  return (
    <div class="graph-pair">
      {["Before", "After"].map((side, index) => (
        <div key={side} class="titled-graph">
          <h3>{side}</h3>
          {draw(looks[index]!, `${side}: ${label}`)}
        </div>
      ))}
    </div>
  );
}
