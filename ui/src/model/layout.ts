// Which frames are on screen, and where. The work grows with the pixels, not with the tree.
import type { Tree } from "./tree";

/** The part of the profile that fills the graph's width, in the unit of its values. */
export interface Span {
  left: number;
  total: number;
}

export interface Viewport {
  span: Span;
  /** In pixels. */
  width: number;
  firstRow: number;
  endRow: number;
}

/** One frame, or a run of frames [node, end) that together fill a few pixels. */
export interface Box {
  node: number;
  end: number;
  row: number;
  x: number;
  width: number;
}

export function spanOf(tree: Tree, node: number): Span {
  return { left: tree.left[node]!, total: tree.total[node]! };
}

/** The first node of [first, end), all in one row, that reaches beyond `position`. */
function firstBeyond(tree: Tree, first: number, end: number, position: number): number {
  while (first < end) {
    const middle = (first + end) >>> 1;
    if (tree.left[middle]! + tree.total[middle]! > position) end = middle;
    else first = middle + 1;
  }
  return first;
}

const RUN_PIXELS = 3;

/** Runs are short, so this gallops from the start, and only then halves. */
function endOfRun(tree: Tree, node: number, end: number, pixel: number): number {
  const limit = tree.left[node]! + RUN_PIXELS * pixel;
  let step = 1;
  while (node + step < end && tree.left[node + step]! < limit) step *= 4;
  return firstBeyond(tree, node + 1, Math.min(node + step, end), limit);
}

export function boxOf(tree: Tree, node: number, { span, width }: Viewport): Box {
  const scale = width / span.total;
  const start = (tree.left[node]! - span.left) * scale;
  const x = Math.max(start, 0);
  const right = Math.min(start + tree.total[node]! * scale, width);
  return { node, end: node + 1, row: tree.depth[node]!, x, width: Math.max(right - x, 1) };
}

export function visibleBoxes(tree: Tree, viewport: Viewport): Box[] {
  const { span } = viewport;
  const pixel = span.total / viewport.width;
  const boxes = [];
  const endRow = Math.min(viewport.endRow, tree.rowStart.length - 1);
  for (let row = viewport.firstRow; row < endRow; row++) {
    const end = tree.rowStart[row + 1]!;
    let node = firstBeyond(tree, tree.rowStart[row]!, end, span.left);
    while (node < end && tree.left[node]! < span.left + span.total) {
      if (tree.total[node] === 0) {
        node++; // it is only on the other side of a comparison
        continue;
      }
      const box = boxOf(tree, node, viewport);
      if (tree.total[node]! < pixel) {
        box.end = endOfRun(tree, node, end, pixel);
        const right = tree.left[box.end - 1]! + tree.total[box.end - 1]!;
        box.width = Math.max((right - tree.left[node]!) / pixel, 1);
      }
      boxes.push(box);
      node = box.end;
    }
  }
  return boxes;
}

/** The frame drawn at `x` pixels in a row. */
export function frameAt(tree: Tree, viewport: Viewport, x: number, row: number) {
  const boxes = visibleBoxes(tree, { ...viewport, firstRow: row, endRow: row + 1 });
  return boxes.filter((box) => box.x <= x && x < box.x + box.width).pop()?.node;
}
