import assert from "node:assert/strict";
import { test } from "node:test";
import { findMatches, nameTest } from "./search";
import { folded } from "./testing";

const TREE = folded("main;Walk 2", "main;Walk;Walk 3", "main;operator() 4");
const matched = (search: string) => findMatches(TREE, nameTest(search)).total;

test("a stack with several matches counts once", () => {
  assert.equal(matched("walk"), 5);
});

test("text is literal unless it stands between slashes", () => {
  assert.equal(matched("()"), 4);
  assert.equal(matched("^walk|oper"), 0);
  assert.equal(matched("/^walk|oper/"), 9);
  assert.equal(matched("/(/"), 0);
});

test("the root is no function", () => {
  assert.equal(matched("total"), 0);
});
