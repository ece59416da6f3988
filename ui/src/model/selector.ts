export const OPERATORS = ["=", "!=", "=~", "!~"] as const;
export type Operator = (typeof OPERATORS)[number];

export interface Matcher {
  name: string;
  operator: Operator;
  value: string;
}

export const SERVICE_LABEL = "service_name";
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

const MATCHER = /^(\w+|"(?:[^"\\]|\\.)+")(=|!=|=~|!~)("(?:[^"\\]|\\.)*")$/;

/** The reverse of formatMatcher(). */
export function parseMatcher(text: string): Matcher | undefined {
  const [, name, operator, value] = MATCHER.exec(text) ?? [];
  if (!name || !value) return undefined;
  try {
    return { name: unquote(name), operator: operator as Operator, value: unquote(value) };
  } catch {
    return undefined;
  }
}

function unquote(text: string): string {
  return text.startsWith('"') ? (JSON.parse(text) as string) : text;
}
