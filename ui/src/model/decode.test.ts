import assert from "node:assert/strict";
import { test } from "node:test";
import { treeFromPreorder } from "./decode";
import { folded, stackOf } from "./testing";
import { subtreeRows, type Tree } from "./tree";

const describe = (tree: Tree) =>
  [...tree.total].map((total, node) => `${stackOf(tree, node)} ${tree.left[node]!}+${total}`);

const EXPECTED = [" 0+10", "a 0+6", "d 6+4", "a;b 0+3", "a;c 3+1", "d;b 6+1"];

test("callees start at their caller's left edge", () => {
  assert.deepEqual(describe(folded("a 2", "a;b 3", "a;c 1", "d 3", "d;b 1")), EXPECTED);
});

test("an empty profile is a root without value", () => {
  assert.deepEqual(describe(treeFromPreorder(["total"], [0, 0, 0])), [" 0+0"]);
});

test("a stack of 200,000 frames needs no recursion", () => {
  const tree = folded(`${Array(200_000).fill("f").join(";")} 1`);
  assert.equal(subtreeRows(tree, 0).length, 200_001);
});

test("malformed trees are refused with the reason", () => {
  const names = ["total"];
  assert.throws(() => treeFromPreorder(names, []), /cut short/);
  assert.throws(() => treeFromPreorder(names, [0, 0, 0, 0, 0, 1]), /no single root/);
  assert.throws(() => treeFromPreorder(names, [0, 0, 0, 2, 0, 1]), /no caller/);
  assert.throws(() => treeFromPreorder(names, [0, 0, 0, 1, 7, 1]), /no name/);
  assert.throws(() => treeFromPreorder(names, [0, 0, -1]), /negative/);
});
