import assert from "node:assert/strict";
import { test } from "node:test";
import { byFile, sourceLink, withContext } from "./lines";

const cost = (file: string, line: number, total: number) => ({ file, line, self: 0, total });

test("the file of the costliest line comes first, and unknown lines are left out", () => {
  const [late, early, inlined] = [cost("a.c", 9, 5), cost("a.c", 2, 1), cost("b.h", 4, 7)];
  assert.deepEqual(byFile([late, cost("a.c", 0, 99), inlined, early]), [
    { file: "b.h", lines: [inlined] },
    { file: "a.c", lines: [early, late] },
  ]);
});

test("context lines are listed once, from line 1 on", () => {
  const lines = [1, 3, 9].map((line) => cost("", line, 1));
  assert.deepEqual(withContext(lines, 1), [1, 2, 3, 4, 8, 9, 10]);
});

test("a link's parts are escaped, and leading folders can be dropped", () => {
  const link = sourceLink("x://h/{service}/{file:1}#L{line}", "/src/a b/c#.c", 7, "x/y");
  assert.equal(link, "x://h/x%2Fy/a%20b/c%23.c#L7");
});
