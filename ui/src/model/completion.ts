// Reads what is being typed into the query bar.
import { type Matcher, type Operator, parseSelector } from "./selector";

export type Typed =
  | { kind: "name"; name: string }
  | { kind: "matcher"; matcher: Matcher }
  | { kind: "selector"; matchers: Matcher[] }
  | { kind: "id"; id: string };

/** Quotes are optional, unless there are several matchers. */
export function readTyped(raw: string): Typed {
  const text = raw.trim();
  if (/^([0-9a-f]{16}){1,2}$/i.test(text)) return { kind: "id", id: text.toLowerCase() };
  const matchers = parseSelector(text);
  if (matchers?.length) return { kind: "selector", matchers };
  const [, name, operator, value = ""] =
    /^\{?\s*([^\s=!~]+)\s*(=~|!~|!=|=)\s*"?(.*)$/.exec(text) ?? [];
  if (!name) return { kind: "name", name: text.replace(/^\{|!$/g, "") };
  return { kind: "matcher", matcher: { name, operator: operator as Operator, value } };
}

/** Those that start with the text first, then those that hold it. */
export function narrow(options: readonly string[], text: string): string[] {
  const place = (option: string) => option.toLowerCase().indexOf(text.toLowerCase());
  return [...options.filter((o) => place(o) === 0), ...options.filter((o) => place(o) > 0)];
}
