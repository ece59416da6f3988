import assert from "node:assert/strict";
import { test } from "node:test";
import { barCount, barsInterval, DAY, gridOf, HOUR, MINUTE, presentTime, widen } from "./time";

const NOON = Date.UTC(2025, 0, 1, 12);

test("a moving range holds the present moment, also on a bar's edge", () => {
  for (const now of [NOON - 1, NOON, NOON + 1]) {
    const { from, until, step } = gridOf({ last: HOUR }, now);
    assert.ok(from <= now - HOUR && now < until);
    assert.deepEqual([from % step, until % step], [0, 0]);
  }
});

test("no range has more than about 200 bars, nor starts before 1970", () => {
  for (const last of [MINUTE, HOUR, DAY, 30 * DAY, 99_999 * DAY]) {
    const grid = gridOf({ last }, NOON);
    assert.ok(barCount(grid) <= 202 && grid.from > 0);
  }
});

test("bars dragged over in either direction give their own edges, within the range", () => {
  const grid = gridOf({ from: NOON, until: NOON + 35_000 }, 0);
  assert.deepEqual(barsInterval(grid, 2, 1), { from: NOON + 10_000, until: NOON + 30_000 });
  assert.deepEqual(barsInterval(grid, 3), { from: NOON + 30_000, until: NOON + 35_000 });
});

test("widening keeps the middle, unless that would reach into the future", () => {
  const range = { from: NOON, until: NOON + 2 * HOUR };
  assert.deepEqual(widen(range, NOON + DAY), { from: NOON - HOUR, until: NOON + 3 * HOUR });
  assert.deepEqual(widen(range, range.until), { from: NOON - 2 * HOUR, until: range.until });
});

test("a clock that is a little ahead moves the present, and a wrong one does not", () => {
  assert.equal(presentTime(NOON, NOON + MINUTE), NOON + MINUTE);
  assert.equal(presentTime(NOON, NOON + DAY), NOON);
  assert.equal(presentTime(NOON, NOON - MINUTE), NOON);
});
