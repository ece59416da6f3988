import assert from "node:assert/strict";
import { test } from "node:test";
import { findFrame, frameId } from "./frameId";
import { folded, nodeOf, stackOf } from "./testing";

test("an id finds the same stack in another tree, and not a namesake", () => {
  const before = folded("b;work 1");
  const after = folded("a;work 5", "b;idle 2", "b;work 3");
  const found = findFrame(after, frameId(before, nodeOf(before, "b;work")));
  assert.equal(stackOf(after, found!), "b;work");
});

test("an id of a stack that is gone, or of nothing, finds no frame", () => {
  const before = folded("a;b 1");
  for (const id of [frameId(before, 2), "9-z", "x", "-", "1"]) {
    assert.equal(findFrame(folded("b;a 1"), id), undefined);
  }
});
