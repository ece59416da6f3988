import assert from "node:assert/strict";
import { test } from "node:test";
import { CPU_TYPE, defaultType, profileType } from "./profileType";
import { formatLevel, levelOver } from "./timeline";
import { formatShare, formatValue } from "./units";

test("values are shown in the unit that suits them", () => {
  assert.equal(formatValue(1_234_000, "nanoseconds"), "1.23 ms");
  assert.equal(formatValue(999_999_999, "nanoseconds"), "1 s");
  assert.equal(formatValue(90_000, "milliseconds"), "1.5 min");
  assert.equal(formatValue(1536, "bytes"), "1.5 KiB");
  assert.equal(formatValue(1010, "bytes"), "1010 B");
  assert.equal(formatValue(12_345, "count"), "12.3k");
});

test("a share is never rounded to nothing or to everything", () => {
  const shares = [0, 1, 2500, 9999, 10_000].map((part) => formatShare(part, 10_000));
  assert.deepEqual(shares, ["0%", "<0.1%", "25.0%", ">99.9%", "100%"]);
  assert.equal(formatShare(0, 0), "0%");
});

test("a timeline shows cores, rates or levels, by type", () => {
  const overTenSeconds = (id: string, value: number, averaged = false) => {
    const grid = { from: 0, until: 10_000, step: 10_000 };
    const timeline = { type: profileType(id), grid, values: [value], averaged };
    return formatLevel(timeline, levelOver(timeline, grid));
  };
  assert.equal(overTenSeconds(CPU_TYPE, 25e9), "2.5 cores");
  assert.equal(overTenSeconds("mutex:delay:nanoseconds::", 25e9), "2.5 s/s");
  assert.equal(overTenSeconds("memory:alloc_space:bytes::", 10240), "1 KiB/s");
  assert.equal(overTenSeconds("memory:inuse_space:bytes::", 10240, true), "10 KiB");
});

test("CPU time is the default type, and then one that is more than a count", () => {
  const memory = ["memory:alloc_objects:count::", "memory:alloc_space:bytes::"];
  assert.equal(defaultType([...memory, CPU_TYPE]), CPU_TYPE);
  assert.equal(defaultType(memory), memory[1]);
});
