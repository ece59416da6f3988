import assert from "node:assert/strict";
import { test } from "node:test";
import { functionCosts, type Sort, sortFunctions } from "./functions";
import { folded } from "./testing";

const COSTS = functionCosts(folded("main;walk 2", "main;walk;step;walk 3", "other;walk 4"));
const listed = (sort: Sort) =>
  sortFunctions(COSTS, sort).map((f) => `${f.name} ${f.self} ${f.total}`);

test("recursion counts once in a function's total", () => {
  const expected = ["main 0 5", "other 0 4", "step 0 3", "walk 9 9"];
  assert.deepEqual(listed({ column: "name", reversed: false }), expected);
});

test("equal self costs are ordered by total", () => {
  const expected = ["step 0 3", "other 0 4", "main 0 5", "walk 9 9"];
  assert.deepEqual(listed({ column: "self", reversed: true }), expected);
});
