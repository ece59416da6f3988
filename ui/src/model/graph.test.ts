import assert from "node:assert/strict";
import { test } from "node:test";
import { align, eachStack, graft, graphOf, lacksDetail, partAt } from "./graph";
import { WHOLE } from "./lens";
import { folded, nodeOf, stackOf } from "./testing";
import type { Tree } from "./tree";

function linesOf(tree: Tree, part = WHOLE): string[] {
  const lines: string[] = [];
  eachStack(tree, part, (ids, value) =>
    lines.push(`${ids.map((id) => tree.names[id]).join(";")} ${value}`),
  );
  return lines;
}

test("aligned trees have the same nodes and their own values", () => {
  const [one, other] = align([folded("a;b 1", "a;d 2"), folded("a;c 3", "a;d 4")]) as [Tree, Tree];
  const stacks = [...one.name.keys()].map((node) => stackOf(one, node));
  assert.deepEqual(stacks, ["", "a", "a;b", "a;c", "a;d"]);
  assert.deepEqual([...one.total], [3, 3, 1, 0, 2]);
  assert.deepEqual([...other.total], [7, 7, 0, 3, 4]);
});

test("thousands of siblings stay apart, in order of name", () => {
  const lines = Array.from({ length: 5000 }, (_, at) => `f${at} ${at + 1}`);
  const [tree] = align([folded(...lines), folded("f1 1")]);
  assert.deepEqual(linesOf(tree!), [...lines].sort());
});

test("the detail of other goes under it, and the rest stays", () => {
  const graph = graphOf([folded("a;big 5", "a;other 3", "b 1")], true);
  const other = nodeOf(graph.tree, "a;other");
  assert.deepEqual(partAt(graph, other), { path: ["a"], otherThan: ["", "big"] });
  assert.ok(lacksDetail(graph, nodeOf(graph.tree, "a")));
  assert.ok(!lacksDetail(graph, nodeOf(graph.tree, "b")));

  const whole = graft(graph, other, graphOf([folded("a;x 1", "a;y;z 2")], true));
  assert.deepEqual(linesOf(whole.tree), ["a;big 5", "a;other;x 1", "a;other;y;z 2", "b 1"]);
  assert.deepEqual(partAt(whole, nodeOf(whole.tree, "a;other;y")).path, ["a", "y"]);
});

test("in a graph that is whole, other is a function like any", () => {
  const graph = graphOf([folded("a;other 3")], false);
  assert.deepEqual(partAt(graph, 2), { path: ["a", "other"], otherThan: [] });
  assert.ok(!lacksDetail(graph, 1));
});

test("a part has the stacks that start with its path", () => {
  const tree = folded("a 1", "a;b 2", "c;b 3");
  assert.deepEqual(linesOf(tree, { path: ["a"], otherThan: [] }), ["a 1", "a;b 2"]);
  assert.deepEqual(linesOf(tree, { path: ["b"], otherThan: [] }), []);
});
