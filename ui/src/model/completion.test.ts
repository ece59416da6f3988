import assert from "node:assert/strict";
import { test } from "node:test";
import { narrow, readTyped } from "./completion";
import { equals } from "./selector";

test("what is typed is a name, then a matcher, with or without quotes", () => {
  assert.deepEqual(readTyped(" {po"), { kind: "name", name: "po" });
  assert.deepEqual(readTyped("pod!"), { kind: "name", name: "pod" });
  for (const text of ["pod=a b", 'pod = "a b']) {
    assert.deepEqual(readTyped(text), { kind: "matcher", matcher: equals("pod", "a b") });
  }
});

test("a pasted selector or id is taken whole", () => {
  const matchers = [equals("a", "1,2"), equals("b.c", "")];
  assert.deepEqual(readTyped('{a="1,2", "b.c"=""}'), { kind: "selector", matchers });
  assert.deepEqual(readTyped("0123456789ABCDEF"), { kind: "id", id: "0123456789abcdef" });
  assert.equal(readTyped("0123456789abcde").kind, "name");
});

test("options that start with the text come first", () => {
  assert.deepEqual(narrow(["subregion", "pod", "Region"], "reg"), ["Region", "subregion"]);
});
