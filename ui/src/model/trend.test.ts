import assert from "node:assert/strict";
import { test } from "node:test";
import { meanOf, spikesIn, trendOf } from "./trend";

test("the bars at both ends, which are seldom full, count for neither mean nor trend", () => {
  const bars = [0, 0, 1, 10, 10, 15, 15, 2, 0];
  assert.equal(meanOf(bars), 12.5);
  assert.equal(trendOf(bars), 0.5);
  assert.equal(trendOf([0, 7, 0]), undefined);
  assert.equal(trendOf([0, 1, 200, 0]), undefined);
});

test("a spike is a run of bars far above the usual, the highest first", () => {
  const calm = [10, 11, 9, 10, 12, 10];
  assert.deepEqual(spikesIn([...calm, 30, 31, ...calm, 90, ...calm]), [
    [14, 14],
    [6, 7],
  ]);
});

test("noise and a few bars have no spikes", () => {
  assert.deepEqual(spikesIn([5, 20, 9, 16, 3, 24, 11, 7, 19, 13, 22]), []);
  assert.deepEqual(spikesIn([1, 1, 50, 1]), []);
});
