export const OPERATORS = ["=", "!=", "=~", "!~"] as const;
export type Operator = (typeof OPERATORS)[number];

export interface Matcher {
  name: string;
  operator: Operator;
  value: string;
}

export const SERVICE_LABEL = "service_name";
export const BUILD_LABEL = "__build_id__";
export const TYPE_LABEL = "__profile_type__";

export function equals(name: string, value: string): Matcher {
  return { name, operator: "=", value };
}

/** The escapes of JSON are also those of a selector. */
export function formatMatcher({ name, operator, value }: Matcher): string {
  const plain = /^[A-Za-z_]\w*$/.test(name);
  return (plain ? name : JSON.stringify(name)) + operator + JSON.stringify(value);
}

export function formatSelector(matchers: readonly Matcher[]): string {
  return `{${matchers.map(formatMatcher).join(",")}}`;
}

const MATCHER = /\s*([\w.]+|"(?:[^"\\]|\\.)+")\s*(=|!=|=~|!~)\s*("(?:[^"\\]|\\.)*")\s*(?:,|$)/gy;

/** The reverse of formatSelector(). The braces are optional. */
export function parseSelector(text: string): Matcher[] | undefined {
  const inner = /^\s*\{(.*)\}\s*$/s.exec(text)?.[1] ?? text;
  if (inner.replace(MATCHER, "").trim() !== "") return undefined;
  try {
    return [...inner.matchAll(MATCHER)].map(([, name, operator, value]) => ({
      name: unquote(name!),
      operator: operator as Operator,
      value: unquote(value!),
    }));
  } catch {
    return undefined;
  }
}

/** Adds matchers to others, each once. */
export function withMatchers(matchers: readonly Matcher[], ...added: Matcher[]): Matcher[] {
  const texts = added.map(formatMatcher);
  return [...matchers.filter((other) => !texts.includes(formatMatcher(other))), ...added];
}

function unquote(text: string): string {
  return text.startsWith('"') ? (JSON.parse(text) as string) : text;
}
