import assert from "node:assert/strict";
import { test } from "node:test";
import { follow } from "./following";

const all = ["api", "db"];

test("the first choice is the service of the newest profile", () => {
  assert.equal(follow({ all, recent: all, newest: ["db"] }).service, "db");
});

test("services that take turns do not change the choice", () => {
  const before = { service: "db", known: all };
  assert.equal(follow({ all, recent: all, newest: ["api"] }, before).service, "db");
});

test("a service that went quiet gives way", () => {
  const before = { service: "db", known: all };
  assert.equal(follow({ all, recent: ["api"], newest: ["api"] }, before).service, "api");
});

test("a newcomer takes over, even if another's profile is newer", () => {
  const before = { service: "api", known: ["api"] };
  assert.equal(follow({ all, recent: all, newest: ["api"] }, before).service, "db");
});
