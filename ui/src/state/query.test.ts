import assert from "node:assert/strict";
import { test } from "node:test";
import { DAY } from "../model/time";
import { DEFAULT_RANGE, type Query, readQuery, writeQuery } from "./query";
import { readView, type View, writeView } from "./view";

const throughText = (params: URLSearchParams) => new URLSearchParams(params.toString());

test("a query survives the URL, whatever its labels hold", () => {
  for (const range of [{ last: 7 * DAY }, { from: 1000, until: 2000 }]) {
    const query: Query = {
      tenant: "team-a",
      service: "a&b=c",
      typeId: "memory:alloc_space:bytes::",
      filters: [
        { name: "pod", operator: "=", value: '~"x"\\ é\n' },
        { name: "otel.scope", operator: "!~", value: "" },
      ],
      range,
      page: "compare",
      id: "0123456789abcdef",
      baseline: { filters: [{ name: "pod", operator: "=", value: "a,b" }], range: DEFAULT_RANGE },
      by: "pod",
      values: "a",
      order: "change",
      live: false,
    };
    assert.deepEqual(readQuery(throughText(writeQuery(query))), query);
  }
});

test("a view survives the URL", () => {
  const sort = { column: "total", reversed: true } as const;
  const view: View = {
    zoom: "3-abc",
    search: "a+b #",
    picked: "f()",
    details: "g",
    sort,
    panes: "table",
    shape: "inverted",
    hide: ["libc", "/^a|b$/"],
    group: "file",
    focus: "main",
    collapse: true,
    measure: "rate",
    sideBySide: true,
    requests: { before: 10, after: 25 },
  };
  assert.deepEqual(readView(throughText(writeView(view))), view);
});

test("nonsense in the URL falls back to the defaults, which are not written", () => {
  for (const range of ["from=now-0m", "from=5&until=4", "from=x&until=y", "from=0&until=9"]) {
    const params = new URLSearchParams(`${range}&filter=pod&filter=a="\\x"&sort=size&show=none`);
    assert.deepEqual(readQuery(params).range, DEFAULT_RANGE);
    assert.equal(writeQuery(readQuery(params)).toString(), "");
    assert.equal(writeView(readView(params)).toString(), "");
  }
});
