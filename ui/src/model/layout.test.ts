import assert from "node:assert/strict";
import { test } from "node:test";
import { frameAt, spanOf, visibleBoxes } from "./layout";
import { folded, nodeOf, stackOf } from "./testing";
import type { Tree } from "./tree";

const TREE = folded("a;b 3", "a;c 1", "d;e 4");

const viewport = (tree: Tree, zoom: string, firstRow = 0, endRow = 10) => ({
  span: spanOf(tree, nodeOf(tree, zoom)),
  width: 800,
  firstRow,
  endRow,
});

function drawn(zoom: string, firstRow?: number, endRow?: number) {
  const boxes = visibleBoxes(TREE, viewport(TREE, zoom, firstRow, endRow));
  return boxes.map((box) => `${stackOf(TREE, box.node)} ${box.x}+${box.width}`);
}

test("a zoomed frame and its callers fill the width, and its neighbours are left out", () => {
  assert.deepEqual(drawn("a"), [" 0+800", "a 0+800", "a;b 0+600", "a;c 600+200"]);
});

test("only the rows in view are laid out", () => {
  assert.deepEqual(drawn("", 1, 2), ["a 0+400", "d 400+400"]);
});

test("frames narrower than a pixel share boxes, and none is dropped", () => {
  const wide = folded(...Array.from({ length: 50_000 }, (_, i) => `f${i} 1`));
  const boxes = visibleBoxes(wide, viewport(wide, "", 1));
  assert.ok(boxes.length <= 2 * 800);
  assert.equal(
    boxes.reduce((sum, box) => sum + box.end - box.node, 0),
    50_000,
  );
});

test("the frame at a point is the one drawn there", () => {
  assert.equal(frameAt(TREE, viewport(TREE, ""), 350, 2), nodeOf(TREE, "a;c"));
  assert.equal(frameAt(TREE, viewport(TREE, ""), 350, 3), undefined);
});
