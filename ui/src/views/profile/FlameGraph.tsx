import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { findFrame, frameId } from "../../model/frameId";
import { boxOf, frameAt, spanOf, visibleBoxes } from "../../model/layout";
import type { Box, Span, Viewport } from "../../model/layout";
import { type Move, move } from "../../model/moves";
import type { Matches } from "../../model/search";
import { nameOf, ROOT, subtreeRows, type Tree } from "../../model/tree";
import { formatShare } from "../../model/units";
import { drawFlame, type Look, ROW_HEIGHT } from "../../render/flame";
import { PALETTES } from "../../render/palette";
import { useTheme } from "../../state/theme";
import { type Point, Tooltip } from "../common/Tooltip";
import { type Size, useSize } from "../common/useSize";
import { useGlide } from "./useGlide";

interface Props {
  look: Look;
  label: string;
  zoom: number;
  matches?: Matches;
  /** The content of a frame's tooltip. */
  details: (node: number) => ComponentChildren;
  onZoom: (node: number) => void;
  /** Told the name of the frame under the pointer or the keyboard's cursor. */
  onPoint?: (name: string | undefined) => void;
}

/** The keyboard's frame is kept by id, so that it survives a refresh. */
type Cursor = { pointer: Point } | { id: string };

const MOVES: Partial<Record<string, Move>> = {
  ArrowUp: "caller",
  ArrowDown: "callee",
  ArrowLeft: "left",
  ArrowRight: "right",
  Home: "top",
  End: "deepest",
};

/** The callers that stay in view above a frame that was zoomed to. */
const CONTEXT_ROWS = 3;

/** A canvas as large as the window onto the graph, which stays put while an empty box scrolls. */
export function FlameGraph({ look, label, zoom, matches, details, onZoom, onPoint }: Props) {
  const { tree } = look;
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(scroller);
  const palette = PALETTES[useTheme()];
  const [scrollTop, setScrollTop] = useState(0);
  const [cursor, setCursor] = useState<Cursor>();

  const zoomRow = tree.depth[zoom]!;
  const rowCount = useMemo(() => zoomRow + subtreeRows(tree, zoom).length, [tree, zoom, zoomRow]);
  const viewport = viewportOf(spanOf(tree, zoom), size, scrollTop);
  const origin = () => scroller.current?.getBoundingClientRect() ?? { x: 0, y: 0 };
  const frameUnder = ({ x, y }: Point) => {
    const row = Math.floor((y - origin().y + scrollTop) / ROW_HEIGHT);
    return frameAt(tree, viewport, x - origin().x, row);
  };
  const active =
    cursor && ("id" in cursor ? findFrame(tree, cursor.id) : frameUnder(cursor.pointer));

  const passing = useGlide(tree, zoom);
  const boxes = useMemo(
    () => visibleBoxes(tree, viewportOf(passing ?? spanOf(tree, zoom), size, scrollTop)),
    [tree, zoom, passing, size, scrollTop],
  );
  useLayoutEffect(() => {
    if (!canvas.current || size.width === 0) return;
    drawFlame(canvas.current, { ...look, boxes, scrollTop, zoomRow, matches, palette, ...size });
  }, [look, boxes, zoomRow, size, scrollTop, matches, palette]);

  const activeName = active ? nameOf(tree, active) : undefined;
  useLayoutEffect(() => onPoint?.(activeName), [onPoint, activeName]);

  useLayoutEffect(() => {
    scroller.current?.scrollTo({ top: (zoomRow - CONTEXT_ROWS) * ROW_HEIGHT });
  }, [zoomRow]);

  function moveCursor(node: number) {
    setCursor({ id: frameId(tree, node) });
    const top = tree.depth[node]! * ROW_HEIGHT;
    const leastTop = top + ROW_HEIGHT - size.height;
    scroller.current?.scrollTo({ top: Math.min(Math.max(scrollTop, leastTop), top) });
  }

  function zoomWithCursor(node: number) {
    setCursor({ id: frameId(tree, node) });
    onZoom(node);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const where = MOVES[event.key];
    if (where) moveCursor(move(tree, zoom, active ?? zoom, where));
    else if (event.key === "Enter") zoomWithCursor(active ?? zoom);
    else if (event.key === "Backspace") zoomWithCursor(move(tree, zoom, zoom, "caller"));
    else if (event.key === "Escape") zoomWithCursor(ROOT);
    else return;
    event.preventDefault();
  }

  function onClick({ x, y }: MouseEvent) {
    const node = frameUnder({ x, y });
    if (node !== undefined) onZoom(node);
  }

  function anchorOf(node: number): Point {
    if (cursor && "pointer" in cursor) return cursor.pointer;
    const box = boxOf(tree, node, viewport);
    return { x: origin().x + box.x, y: origin().y + (box.row + 0.5) * ROW_HEIGHT - scrollTop };
  }

  return (
    <div class="flame">
      <div
        class="flame-scroller"
        ref={scroller}
        role="application"
        aria-label={label}
        aria-description="Arrow keys move between frames, Enter zooms in and Escape zooms out."
        tabIndex={0}
        onScroll={(event) => setScrollTop(Math.max(event.currentTarget.scrollTop, 0))}
        onKeyDown={onKeyDown}
        onBlur={() => setCursor(undefined)}
      >
        <div class="flame-rows" style={{ height: rowCount * ROW_HEIGHT }}>
          <canvas
            ref={canvas}
            class={active === undefined ? undefined : "pointing"}
            style={{ width: size.width, height: size.height }}
            onMouseMove={({ x, y }) => setCursor({ pointer: { x, y } })}
            onMouseLeave={() => setCursor(undefined)}
            onClick={onClick}
          />
          {active !== undefined && !passing && <Outline box={boxOf(tree, active, viewport)} />}
        </div>
      </div>
      {active !== undefined && <Tooltip at={anchorOf(active)}>{details(active)}</Tooltip>}
      <span class="visually-hidden" aria-live="polite">
        {cursor && "id" in cursor && active !== undefined && spoken(tree, active)}
      </span>
    </div>
  );
}

function viewportOf(span: Span, { width, height }: Size, scrollTop: number): Viewport {
  const firstRow = Math.floor(scrollTop / ROW_HEIGHT);
  return { span, width, firstRow, endRow: Math.ceil((scrollTop + height) / ROW_HEIGHT) };
}

/** Not on the canvas, so that moving the pointer redraws nothing. */
function Outline({ box }: { box: Box }) {
  const place = { left: box.x, top: box.row * ROW_HEIGHT };
  return (
    <div class="flame-outline" style={{ ...place, width: box.width - 1, height: ROW_HEIGHT - 1 }} />
  );
}

function spoken(tree: Tree, node: number): string {
  return `${nameOf(tree, node)}, ${formatShare(tree.total[node]!, tree.total[ROOT]!)}`;
}
