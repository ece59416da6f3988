import assert from "node:assert/strict";
import { test } from "node:test";
import { oklch } from "./oklch";

test("black, white and the primaries come out as CSS has them", () => {
  assert.deepEqual([oklch(0, 0, 0), oklch(1, 0, 0)], ["#000000", "#ffffff"]);
  assert.equal(oklch(0.62796, 0.25768, 29.234), "#ff0000");
  assert.equal(oklch(0.45201, 0.31321, 264.052), "#0000ff");
});
