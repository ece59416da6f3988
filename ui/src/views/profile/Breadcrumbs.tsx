import { withoutPath } from "../../model/frames";
import { nameOf, pathTo, ROOT, type Tree } from "../../model/tree";
import { formatShare } from "../../model/units";
import { Icon } from "../common/Icon";

interface Props {
  tree: Tree;
  zoom: number;
  onZoom: (node: number) => void;
}

const NEAREST = 3;

/** The zoomed frame and its nearest callers. */
export function Breadcrumbs({ tree, zoom, onZoom }: Props) {
  if (zoom === ROOT) return <p class="crumbs hint">Click a frame to zoom in</p>;
  const path = pathTo(tree, zoom).slice(1);
  const skipped = path.length - NEAREST;
  return (
    <nav class="crumbs" aria-label="Zoom">
      <button type="button" class="crumb reset" onClick={() => onZoom(ROOT)}>
        <Icon name="zoomOut" />
        Reset zoom
      </button>
      {skipped > 0 && <span class="skipped">{skipped.toLocaleString("en")} more</span>}
      {path.slice(-NEAREST).map((node) => [
        <Icon key={`before ${node}`} name="chevronRight" />,
        <button
          key={node}
          type="button"
          class="crumb"
          title={nameOf(tree, node)}
          aria-current={node === zoom && "location"}
          onClick={() => onZoom(node)}
        >
          {withoutPath(nameOf(tree, node))}
        </button>,
      ])}
      <span class="badge">{formatShare(tree.total[zoom]!, tree.total[ROOT]!)}</span>
    </nav>
  );
}
