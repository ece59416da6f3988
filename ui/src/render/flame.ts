import { withoutPath } from "../model/frames";
import type { Box } from "../model/layout";
import type { Matches } from "../model/search";
import { nameOf, ROOT, type Tree } from "../model/tree";
import { FONT_FAMILY } from "./font";
import type { Paint, Palette } from "./palette";

export const ROW_HEIGHT = 22;
const PADDING = 6;
const RADIUS = 3;
const MIN_LABEL_WIDTH = 30;
/** No glyph is narrower, which bounds the part of a long name that needs measuring. */
const MIN_GLYPH_WIDTH = 2;

/** A tree, and how its frames are painted. */
export interface Look {
  tree: Tree;
  paint: (node: number) => Paint;
  /** What a frame says after its name, if there is room. */
  caption: (node: number) => string;
}

export interface FlameScene extends Look {
  boxes: readonly Box[];
  /** The canvas is this large in CSS pixels, and shows the rows from `scrollTop` on. */
  width: number;
  height: number;
  scrollTop: number;
  pixelRatio: number;
  /** The rows above this one are the callers of the zoomed frame. */
  zoomRow: number;
  matches: Matches | undefined;
  palette: Palette;
}

type Context = CanvasRenderingContext2D;
type Rect = ReturnType<typeof rectOf>;

export function drawFlame(canvas: HTMLCanvasElement, scene: FlameScene): void {
  const context = canvas.getContext("2d");
  if (!context) return;
  const { pixelRatio } = scene;
  const width = Math.round(scene.width * pixelRatio);
  const height = Math.round(scene.height * pixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.setTransform(pixelRatio, 0, 0, pixelRatio, 0, 0);
  context.clearRect(0, 0, scene.width, scene.height);
  context.font = `450 12px ${FONT_FAMILY}`;
  context.textBaseline = "middle";
  // A huge profile is mostly slivers, and reading a colour takes longer than filling one.
  const slivers = new Map<string, Rect[]>();
  for (const box of scene.boxes) {
    const [rect, paint] = [rectOf(scene, box), paintOfBox(scene, box)];
    if (rect.width >= 2 * RADIUS) drawBox(context, scene, box, rect, paint);
    else addSliver(slivers, paint.fill, rect);
  }
  for (const [fill, rects] of slivers) {
    context.fillStyle = fill;
    for (const rect of rects) context.fillRect(rect.x, rect.y, rect.width, rect.height);
  }
}

/** One that touches the last of its colour only widens that. */
function addSliver(slivers: Map<string, Rect[]>, fill: string, rect: Rect): void {
  const rects = slivers.get(fill);
  const last = rects?.at(-1);
  if (last?.y === rect.y && last.x + last.width >= rect.x)
    last.width = rect.x + rect.width - last.x;
  else if (rects) rects.push(rect);
  else slivers.set(fill, [rect]);
}

/** On whole device pixels, with a gap to the next row and, if there is room, the next frame. */
function rectOf({ scrollTop, pixelRatio }: FlameScene, box: Box) {
  const snap = (length: number) => Math.round(length * pixelRatio) / pixelRatio;
  const x = snap(box.x);
  const width = snap(box.x + box.width) - x - (box.width >= 3 ? 1 : 0);
  return { x, y: snap(box.row * ROW_HEIGHT - scrollTop), width, height: ROW_HEIGHT - 1 };
}

function paintOfBox({ paint, matches, palette, zoomRow }: FlameScene, box: Box): Paint {
  if (matches ? !matches.anyIn(box.node, box.end) : box.row < zoomRow) return palette.faded;
  return box.node === ROOT ? palette.neutral : paint(box.node);
}

function drawBox(context: Context, scene: FlameScene, box: Box, rect: Rect, paint: Paint): void {
  const { x, y, width, height } = rect;
  context.fillStyle = paint.fill;
  context.beginPath();
  context.roundRect(x, y, width, height, RADIUS);
  context.fill();
  if (paint.hatched) hatch(context, rect);
  if (width < MIN_LABEL_WIDTH) return;

  const [room, middle] = [width - 2 * PADDING, y + height / 2 + 0.5];
  const label = fit(context, withoutPath(nameOf(scene.tree, box.node)), room);
  context.fillStyle = paint.text;
  context.fillText(label, x + PADDING, middle);

  const value = scene.caption(box.node);
  const valueWidth = context.measureText(value).width;
  if (context.measureText(label).width + valueWidth + 4 * PADDING > room) return;
  context.globalAlpha = 0.7;
  context.fillText(value, x + PADDING + room - valueWidth, middle);
  context.globalAlpha = 1;
}

/** Stripes the path that was just filled. */
function hatch(context: Context, { x, y, width, height }: Rect): void {
  context.save();
  context.clip();
  context.beginPath();
  for (let left = x - height; left < x + width; left += 8) {
    context.moveTo(left, y + height);
    context.lineTo(left + height, y);
  }
  context.strokeStyle = "#ffffff55";
  context.lineWidth = 2.5;
  context.stroke();
  context.restore();
}

/** As much of a name as fits. */
function fit(context: Context, name: string, room: number): string {
  const longest = Math.floor(room / MIN_GLYPH_WIDTH);
  const fits = (text: string) => text.length <= longest && context.measureText(text).width <= room;
  if (fits(name)) return name;
  let [low, high] = [0, Math.min(name.length, longest)];
  while (low < high) {
    const length = (low + high + 1) >> 1;
    if (fits(shorten(name, length))) low = length;
    else high = length - 1;
  }
  return low < 2 ? "" : shorten(name, low);
}

/** Keeps both ends if there is room, as names in one library often differ only at the end. */
function shorten(name: string, length: number): string {
  const tail = length < 8 ? 0 : Math.floor(length * 0.6);
  return `${name.slice(0, length - tail)}…${name.slice(name.length - tail)}`;
}
