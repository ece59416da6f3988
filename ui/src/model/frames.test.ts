import assert from "node:assert/strict";
import { test } from "node:test";
import { familyOf, gapsIn, kindOf, withoutPath } from "./frames";
import { functionCosts } from "./functions";
import { folded } from "./testing";

test("related functions are of one family", () => {
  const names = ["sqlite3VdbeExec", "__libc_read", "net/http.(*conn).serve", "libz.so.1+0x3a40"];
  assert.deepEqual(names.map(familyOf), ["sqlite3", "libc", "http", "libz.so.1"]);
});

test("frames without a symbol and stand-ins are told from functions", () => {
  const names = ["operator+", "libz.so.1+0x3a40", "[lost]"];
  assert.deepEqual(names.map(kindOf), ["function", "unnamed", "standIn"]);
});

test("only a leading path is dropped", () => {
  assert.equal(withoutPath("example.com/a/b.Run[x/y.T]"), "b.Run[x/y.T]");
  assert.equal(withoutPath("Big::operator/(int)"), "Big::operator/(int)");
  assert.equal(withoutPath("kworker/0:1"), "kworker/0:1");
});

test("gaps are summed over every process", () => {
  const tree = folded("a;[lost] 1", "a;[truncated];f 2", "b;[truncated];g 3", "b;z+0x1f 9");
  const gaps = gapsIn(functionCosts(tree)).map(({ name, total }) => `${name} ${total}`);
  assert.deepEqual(gaps, ["[lost] 1", "[truncated] 5", "unnamed frames 9"]);
});
