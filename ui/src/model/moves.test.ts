import assert from "node:assert/strict";
import { test } from "node:test";
import { type Move, move } from "./moves";
import { folded, nodeOf, stackOf } from "./testing";

const TREE = folded("a;b 1", "a;c 3", "d;e;f 9");
const go = (zoom: string, from: string, where: Move) =>
  stackOf(TREE, move(TREE, nodeOf(TREE, zoom), nodeOf(TREE, from), where));

test("down leads to the heaviest callee, and stops at a leaf", () => {
  assert.equal(go("", "a", "callee"), "a;c");
  assert.equal(go("", "a;c", "callee"), "a;c");
  assert.equal(go("", "", "deepest"), "d;e;f");
});

test("sideways crosses to other callers' frames", () => {
  assert.equal(go("", "a;c", "right"), "d;e");
  assert.equal(go("", "a;b", "left"), "a;b");
});

test("no move leaves what a zoom shows", () => {
  assert.equal(go("a", "a;c", "right"), "a;c");
  assert.equal(go("a", "", "callee"), "a");
  assert.equal(go("a;b", "a", "right"), "a");
  assert.equal(go("a", "a", "deepest"), "a;c");
});
