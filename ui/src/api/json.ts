// Readers for JSON that nobody has checked. As in proto3, an absent field has its zero value.

function unexpected(wanted: string): never {
  throw new Error(`The data is malformed: expected ${wanted}.`);
}

export function object(value: unknown): Record<string, unknown> {
  value ??= {};
  if (typeof value !== "object" || Array.isArray(value)) unexpected("an object");
  return value as Record<string, unknown>;
}

export function list<T>(value: unknown, read: (item: unknown) => T): T[] {
  value ??= [];
  return Array.isArray(value) ? value.map(read) : unexpected("a list");
}

export function text(value: unknown): string {
  value ??= "";
  return typeof value === "string" ? value : unexpected("a string");
}

/** 64-bit integers arrive as strings. */
export function number(value: unknown): number {
  const parsed = typeof value === "string" ? Number(value) : (value ?? 0);
  return typeof parsed === "number" && Number.isFinite(parsed) ? parsed : unexpected("a number");
}

/** Plain numbers, of which there may be millions, and so are not copied. */
export function numbers(value: unknown): readonly number[] {
  value ??= [];
  const isSound = Array.isArray(value) && value.every((item) => typeof item === "number");
  return isSound ? (value as number[]) : unexpected("a list of numbers");
}
